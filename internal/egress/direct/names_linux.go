package direct

import (
	"iter"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard"
)

const (
	// maxAddresses is how many addresses are remembered in each of two generations.
	maxAddresses = 16 << 10
	// maxNames is how many names an address keeps. Many sites share one at a CDN.
	maxNames = 16
)

// pendingRange has the addresses given out for names that may not be looked up before a person has approved them.
var pendingRange = netip.MustParsePrefix("198.19.128.0/17")

// names knows the names under which the sandbox has learned of each address. It is safe for concurrent use.
type names struct {
	mu sync.Mutex // guards the fields below
	// recent and older have the latest name first.
	recent, older map[netip.Addr][]string
	// pending has a name for each address of pendingRange that is in use, and pendingAt is its inverse.
	pending   map[netip.Addr]string
	pendingAt map[string]netip.Addr
	last      netip.Addr
}

func (t *names) of(addr netip.Addr) []string {
	if known, found := t.recent[addr]; found {
		return known
	}
	return t.older[addr]
}

func (t *names) add(addr netip.Addr, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(t.of(addr)), func(other string) bool { return other == name })
	if t.recent == nil || len(t.recent) == maxAddresses {
		t.older = t.recent
		t.recent = map[netip.Addr][]string{}
	}
	t.recent[addr] = append([]string{name}, others[:min(len(others), maxNames-1)]...)
}

// addPending gives a name an address of pendingRange, unless those are used up.
func (t *names) addPending(name string) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[netip.Addr]string{}
		t.pendingAt = map[string]netip.Addr{}
		t.last = pendingRange.Addr()
	}
	if _, found := t.pendingAt[name]; !found && pendingRange.Contains(t.last.Next()) {
		t.last = t.last.Next()
		t.pending[t.last] = name
		t.pendingAt[name] = t.last
	}
	addr, found := t.pendingAt[name]
	return addr, found
}

// candidates gives what a client may have meant by an address: each of its names, and then the bare address.
func (t *names) candidates(to netip.AddrPort) (all []guard.Destination) {
	t.mu.Lock()
	pending, isPending := t.pending[to.Addr()]
	learned := t.of(to.Addr())
	t.mu.Unlock()
	if isPending {
		return []guard.Destination{{Name: pending, Port: to.Port()}}
	}
	for _, name := range slices.Concat(hostsFile()[to.Addr()], learned, []string{""}) {
		all = append(all, guard.Destination{Name: name, Addr: to.Addr(), Port: to.Port()})
	}
	return all
}

// hostsFile is read once. An address that is added later is judged without its name.
var hostsFile = sync.OnceValue(func() map[netip.Addr][]string {
	byAddress := map[netip.Addr][]string{netip.MustParseAddr("127.0.0.1"): {"localhost"}, netip.IPv6Loopback(): {"localhost"}}
	for fields := range linesOf("/etc/hosts") {
		addr, _ := netip.ParseAddr(fields[0])
		for _, name := range fields[1:] {
			// A list of blocked sites gives thousands of names to one address.
			if to, err := guard.ParseLookup(name); err == nil && len(byAddress[addr]) < maxNames && to.Name != "localhost" {
				byAddress[addr] = append(byAddress[addr], to.Name)
			}
		}
	}
	return byAddress
})

// linesOf gives the words of each line that has some, without comments. A file that cannot be read has none.
func linesOf(path string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			if fields := strings.Fields(line); len(fields) > 0 && !yield(fields) {
				return
			}
		}
	}
}
