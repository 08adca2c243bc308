package model

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

const (
	seenNotEnforced = "audit: logged as not enforced"
	seenNoObjection = "audit: not logged as refused"
)

func TestAuditOnlyLogsWhatItWouldRefuse(t *testing.T) {
	tally := runSessions(t, featureOperations(1000), func(rt *rapid.T, tally *tally) (*world, []action) {
		w := newWorld(trial{t, rt}, generator(drawTerms).Draw(rt, "terms"), generator(drawLayout).Draw(rt, "tree"), tally, "--audit-only")
		w.startAudit()
		return w, actions
	})
	tally.mustHaveSeen(t, seenNotEnforced, seenNoObjection)
}

// audit predicts the log of an --audit-only session. Its methods do nothing on nil, which stands for any other session.
type audit struct {
	// model has the whole policy. The world's own model has only the part that is enforced.
	model *reference.Model
	log   *os.File
	// unread is the start of a line that the server was still writing, such as a seal.
	unread []byte
	// edited holds the appending handles that have tried to edit. Only the first edit of each is logged.
	edited map[*reference.Handle]bool
	// listed holds the directories that have been listed, by path. The kernel may answer a further listing from its cache.
	listed map[string]bool
}

func (w *world) startAudit() {
	log, err := os.Open(filepath.Join(w.sessionDir(), "log.jsonl"))
	testbed.Must(w.t, err)
	w.t.Cleanup(func() { log.Close() })
	w.audit = &audit{model: w.model, log: log, edited: map[*reference.Handle]bool{}, listed: map[string]bool{}}

	enforced := terms(reference.PolicySpec(w.terms).EnforcedUnderAudit())
	file := filepath.Join(filepath.Dir(w.sandbox.Root), "enforced.yaml")
	testbed.Must(w.t, os.WriteFile(file, []byte(enforced.yaml()), 0o644))
	w.predictFrom(enforced, file)
	w.ledger = newLedger(w)
}

// notEnforced gives the records with "enforced":false that are new since the last call.
// The server writes such a record before it answers the kernel, so there is nothing to wait for.
func (a *audit) notEnforced(w *world) (records []string) {
	more, err := io.ReadAll(a.log)
	testbed.Must(w.t, err)
	a.unread = append(a.unread, more...)
	for {
		line, rest, whole := bytes.Cut(a.unread, []byte("\n"))
		if !whole {
			return records
		}
		a.unread = rest
		var record struct {
			Enforced *bool `json:"enforced"`
		}
		testbed.Must(w.t, json.Unmarshal(line, &record))
		if record.Enforced != nil && !*record.Enforced {
			records = append(records, string(line))
		}
	}
}

// skipRecords passes over the records of earlier steps.
func (a *audit) skipRecords(w *world) {
	if a != nil {
		a.notEnforced(w)
	}
}

// mustHaveLogged checks the records of a call that has succeeded.
func (a *audit) mustHaveLogged(w *world, c *call) {
	if a == nil {
		return
	}
	records := a.notEnforced(w)
	switch {
	case c.wantLogged.MustAllow() && len(records) > 0:
		w.t.Fatalf("the policy allows it, and the log has %s", records)
	case c.wantLogged.MustAllow():
		w.tally.seen[seenNoObjection]++
	case c.wantLogged.MustRefuse() && len(records) == 0:
		w.t.Fatalf("the policy says %v, and the log has no record with enforced:false", c.wantLogged)
	case c.wantLogged.MustRefuse():
		w.tally.seen[seenNotEnforced]++
	}
}

// overwrite predicts the record of an edit through h, and notes that h has tried one.
func (a *audit) overwrite(h *reference.Handle) reference.Bounds {
	if a == nil {
		return reference.Allowed
	}
	want := a.model.Overwrite(h)
	if h.Append && h.Name != h.Opened {
		want = reference.Either("which name judges a renamed appender's edit")
	}
	if a.edited[h] {
		want = want.Or(reference.Either("a handle's edit may be in the log already"))
	}
	a.edited[h] = true
	return want
}

// list predicts the record of a listing of dir, given the policy's verdict, and notes that dir has been listed.
func (a *audit) list(dir string, verdict reference.Bounds) reference.Bounds {
	if a == nil {
		return verdict
	}
	if a.listed[dir] && !verdict.MustAllow() {
		verdict = verdict.Or(reference.Either("the kernel may have cached the listing"))
	}
	a.listed[dir] = true
	return verdict
}
