package learn

import (
	"fmt"
	"io/fs"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore/sessionlog"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// FromSession returns a policy that allows what an audit-only session did.
func FromSession(s sessionstore.Session) (Learned, error) {
	if !s.AuditOnly {
		return Learned{}, fmt.Errorf("session %s was not audit-only, so its log lacks some of what it did or tried; "+
			"record one with 'sandboxfs run --audit-only -- COMMAND'", s.ID)
	}
	root := string(s.Root)
	preset, err := compileDefaultPreset(root)
	if err != nil {
		return Learned{}, err
	}
	var warnings []string
	ground := Ground{Preset: preset.Decide, Tracked: func() ([]string, error) { return gitrepo.Tracked(root) }}
	if backing, err := tree.Open(root); err == nil {
		defer backing.Close()
		ground.Entries = backing.ReadDir
	} else {
		ground.Entries = func(string, func(vfs.Entry) bool) error { return fs.ErrInvalid }
		warnings = append(warnings, "the root "+quote.Single(root)+" cannot be opened, so the patterns were not compared with its files")
	}
	if dir, err := sessionstore.Path(); err == nil && sessionstore.Running(dir, s.ID) {
		warnings = append(warnings, "session "+s.ID+" is still live, so this covers only what it has done so far")
	}
	run := NewRun(ground)
	damaged, err := sessionlog.Read(s, func(r *audit.Record, _ []byte) error {
		run.Add(r)
		return nil
	})
	if err != nil {
		return Learned{}, err
	}
	if damaged > 0 {
		warnings = append(warnings, fmt.Sprintf("damaged lines were left out of %s: %d", quote.Single(string(s.Log)), damaged))
	}
	if root := string(s.Root); hostpath.PlaceIn(root).Dir != root {
		warnings = append(warnings, "its paths start from "+quote.Single(root)+", so use it from there, or with --root")
	}
	learned, err := run.Policy(s.ID)
	learned.Warnings = append(warnings, learned.Warnings...)
	return learned, err
}

func compileDefaultPreset(root string) (*guard.Pipeline, error) {
	loaded, err := policy.DefaultStack()
	if err != nil {
		return nil, err
	}
	return guard.Compile(loaded, guard.Session{Root: root})
}
