package gate

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxRecent is how many different refusals the sandbox can look back on. The log has them all.
const maxRecent = 200

// recent holds the latest refusals that may be spoken of inside.
type recent struct {
	mu      sync.Mutex
	records []audit.Record
	// unseen is how many of them came after the last call of Unseen, and lost says that one such has been dropped untold.
	unseen int
	lost   bool
}

func (r *recent) add(record audit.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := len(r.records) - r.unseen; i < len(r.records); i++ {
		if old := &r.records[i]; old.Path == record.Path && old.Host == record.Host && old.Call == record.Call && old.Tool == record.Tool && old.Reason == record.Reason {
			record.Count = old.Count + 1
			r.records = append(slices.Delete(r.records, i, i+1), record)
			return
		}
	}
	r.lost = r.lost || r.unseen == maxRecent && !toldAlready(r.records[0])
	r.records = append(r.records[max(len(r.records)-maxRecent+1, 0):], record)
	r.unseen = min(r.unseen+1, maxRecent)
}

// markLooksSeen keeps the looks that have been refused so far from Unseen. Recent still gives them.
func (r *recent) markLooksSeen() {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.records[:len(r.records)-r.unseen]
	var unseen []audit.Record
	for _, record := range slices.Clone(r.records[len(seen):]) {
		if record.IsLook() {
			seen = append(seen, record)
		} else {
			unseen = append(unseen, record)
		}
	}
	r.records = slices.Concat(seen, unseen)
	r.unseen = len(unseen)
	r.lost = r.lost && len(unseen) > 0
}

// toldAlready reports whether a refusal was itself the hook's reply.
func toldAlready(record audit.Record) bool { return record.Call != "" }

// Recent gives the latest refusals, oldest first.
func (g *Gate) Recent() []audit.Record {
	g.recent.mu.Lock()
	defer g.recent.mu.Unlock()
	return slices.Clone(g.recent.records)
}

// Unseen gives the refusals since it was last called, and whether there were more than are kept.
func (g *Gate) Unseen() (records []audit.Record, capped bool) {
	r := &g.recent
	r.mu.Lock()
	defer r.mu.Unlock()
	records, capped = slices.Clone(r.records[len(r.records)-r.unseen:]), r.lost
	r.unseen, r.lost = 0, false
	return slices.DeleteFunc(records, toldAlready), capped
}

// View is for a question from a process inside, which sees the tree at root.
func (g *Gate) View(c vfs.Caller, root string) *View {
	record := func(op string, r ruling) audit.Record {
		record := recordOf(request{op: op}, &r, g.processes.Identify(c.TID))
		_ = g.log.Append(&record) // the answer is no either way
		g.recent.add(record)
		g.log.Pace()
		return record
	}
	return &View{g.judge(), root, &asker{c.UID, append(groupsOf(c.TID), c.GID), g.options.Keeper != nil && c.UID == g.options.ShownAs.UID, record}}
}

// groupsOf gives a thread's supplementary groups, which a request does not carry.
func groupsOf(tid uint32) (groups []uint32) {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(int(tid)) + "/status")
	_, line, _ := strings.Cut(string(status), "\nGroups:")
	line, _, _ = strings.Cut(line, "\n")
	for field := range strings.FieldsSeq(line) {
		if id, err := strconv.ParseUint(field, 10, 32); err == nil {
			groups = append(groups, uint32(id))
		}
	}
	return groups
}
