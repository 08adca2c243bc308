package model

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// call is a step that makes system calls on the mount, and on the twin if they are allowed.
type call struct {
	// class is its row in the tally, and text its arguments.
	class, text string
	do          func(on side) (result string, err error)
	want        reference.Bounds
	// wantLogged is the whole policy's verdict under --audit-only, where want is that of the part that is enforced.
	wantLogged reference.Bounds
	// hidden holds the errors to expect, if a path passes something hidden.
	hidden []error
	// refusals are errors that stand for a refusal, besides EACCES.
	refusals []error
	// tools are what inspect says of subject. They must all be allowed if the call
	// is, unless it is excused, and one must not be if the call is refused, unless
	// there is more to it than one path.
	subject       string
	tools         []string
	excused, more bool
	// looks is set if the call cannot change the tree, and reveals to the inode whose content it gives.
	looks   bool
	reveals uint64
	// usesHandle is set for a call on an open file, where it may be too late to ask a person.
	usesHandle bool
	// then brings the model's state up to date after a success, while its tree is still the old one.
	then func()
}

func (c *call) GoString() string { return fmt.Sprintf("%s %s: want %v", c.class, c.text, c.want) }

func (c *call) take(w *world) {
	result := c.attempt(w)
	w.tally.count(c, result)
}

// attempt makes the call and checks its outcome.
func (c *call) attempt(w *world) outcome {
	result := failed
	inspected := w.inspect(c.subject, c.tools...)
	w.audit.skipRecords(w)
	got, err := c.do(onMount)
	switch {
	case c.hidden != nil:
		if !slices.Contains(c.hidden, err) {
			w.t.Fatalf("a hidden path answered %q, %v", got, err)
		}
		result = hidden
	case errors.Is(err, unix.EACCES) || slices.Contains(c.refusals, err):
		if c.want.MustAllow() {
			w.t.Fatalf("refused (%v), though the model allows it; the log ends with %v", err, last(w.sandbox.Log()))
		}
		if len(c.tools) > 0 && inspected && !c.more {
			w.t.Fatalf("refused, though inspect allows %q", c.tools)
		}
		result = refused
	default:
		if want, wantErr := c.do(onTwin); got != want || !errors.Is(err, wantErr) {
			w.t.Fatalf("the mount gave %q, %v; the twin gave %q, %v", got, err, want, wantErr)
		}
		if err == nil {
			w.audit.mustHaveLogged(w, c)
			c.succeeded(w, inspected)
			return allowed
		}
	}
	if !c.looks {
		w.mustBeUntouched()
	}
	return result
}

func (c *call) succeeded(w *world, inspected bool) {
	if c.then != nil {
		c.then()
	}
	w.ledger.revealed(w, c.reveals)
	if !c.looks {
		w.refresh()
		w.ledger.audit(w)
	}
	if c.want.MustRefuse() {
		w.t.Fatalf("allowed, though the model says %v", c.want)
	}
	if !inspected && !c.excused {
		w.t.Fatalf("allowed, though inspect refuses one of %q", c.tools)
	}
}

func last[T any](all []T) []T { return all[max(len(all)-1, 0):] }

// inspect reports whether inspect allows all these tools.
func (w *world) inspect(name string, tools ...string) bool {
	if len(tools) == 0 {
		return true
	}
	report, err := w.inspector.View().Inspect(name)
	if err != nil {
		w.t.Fatalf("inspect %s: %v", name, err)
	}
	return !slices.ContainsFunc(tools, func(tool string) bool { return report.Tools[tool].Verdict != "allow" })
}

// plain is the outcome of a call that has no result.
func plain(err error) (string, error) { return "", err }

// at resolves a path for c, and reports whether the policy has a say. If not, c
// expects what the twin answers, or ENOENT of a hidden path.
func (c *call) at(w *world, name string, follow bool) (resolved string, judged bool) {
	resolved, err := w.model.Resolve(w.state.Tree, name, follow)
	c.text += name + " "
	switch {
	case errors.Is(err, reference.ErrOutside), errors.Is(err, reference.ErrUndecided):
		c.class = ""
	case errors.Is(err, reference.ErrHidden):
		c.hidden = []error{unix.ENOENT}
	case err == nil && resolved != name:
		c.text += "(" + resolved + ") "
	}
	return resolved, err == nil
}

// existing is at for a call that the kernel answers itself if nothing is there.
func (c *call) existing(w *world, name string, follow bool) (string, bool) {
	resolved, judged := c.at(w, name, follow)
	return resolved, judged && w.state.Tree[resolved].Kind != reference.Absent
}

func newCall(class string, do func(on side) (string, error)) *call {
	return &call{class: class, do: do, want: reference.Allowed, wantLogged: reference.Allowed}
}

// A prediction is what a policy says of one call.
type prediction func(*reference.Model) reference.Bounds

func (c *call) predict(w *world, p prediction) {
	c.want = p(w.model)
	if w.audit != nil {
		c.wantLogged = p(w.audit.model)
	}
}

func (c *call) expect(w *world, p prediction, subject string, tools ...string) {
	c.predict(w, p)
	c.subject = subject
	c.tools = tools
}

// step is nil for a call that would leave the root, or that the model cannot follow.
func (c *call) step() step {
	if c.class == "" {
		return nil
	}
	return c
}
