package enforce

// A temp file with a name such as mkstemp's says nothing of the file that it will become. So where a rule asks, it is
// created without a question. The person is asked once, at its rename, when both the name and the content are known.
// A temp file that is not renamed is removed again.

import (
	"maps"
	"path"
	"slices"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/enforce/notify"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxProvisional is how many such files there can be. Past it, creating one is asked about.
	maxProvisional = 16
	// provisionalTTL starts when the file is closed. It leaves time to answer the question about its rename.
	provisionalTTL = staging.TempTTL + approval.MaxWait
)

// provisionalFiles are the temp files that exist without approval.
type provisionalFiles struct {
	mu     sync.Mutex // guards byPath and its values
	byPath map[string]*provisionalFile
}

type provisionalFile struct {
	id      vfs.FileID
	creator vfs.Caller
	// timer is nil while the file is open.
	timer clock.Timer
}

// needsNoQuestion reports whether op, which a rule asks about, creates or finishes such a temp file.
func (e *Enforcer) needsNoQuestion(op *authz.Op, d *authz.Decision) bool {
	if d.Verdict != policy.Ask || d.Guard != guard.RulesName || d.Evidence != nil || len(op.Moves) > 0 {
		return false
	}
	e.provisional.mu.Lock()
	defer e.provisional.mu.Unlock()
	if op.Kind == authz.Create {
		return op.IsExclusive && tempname.IsAnonymous(path.Base(op.Path)) && len(e.provisional.byPath) < maxProvisional
	}
	file := e.provisional.byPath[op.Path]
	if file == nil {
		return false
	}
	attr, err := e.tree.Stat(op.Path)
	return err == nil && attr.FileID == file.id
}

func (f *File) makeProvisional(path string) {
	p := &f.enforcer.provisional
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPath == nil {
		p.byPath = map[string]*provisionalFile{}
	}
	p.byPath[path] = &provisionalFile{id: f.id, creator: f.opener}
	f.provisionalPath = path
}

// startProvisionalTTL is for the close of the file's creator.
func (f *File) startProvisionalTTL() {
	e := f.enforcer
	path := f.provisionalPath
	e.provisional.mu.Lock()
	defer e.provisional.mu.Unlock()
	if file := e.provisional.byPath[path]; file != nil && file.id == f.id {
		file.timer = e.options.Clock.AfterFunc(provisionalTTL, func() { e.removeProvisional(path) })
	}
}

// forget takes a path out of the table, and gives what was there or nil.
func (p *provisionalFiles) forget(path string) *provisionalFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.byPath[path]
	delete(p.byPath, path)
	if file != nil && file.timer != nil {
		file.timer.Stop()
	}
	return file
}

// RemoveProvisional removes the temp files that exist without approval. Call it once no operation is under way.
func (e *Enforcer) RemoveProvisional() {
	e.provisional.mu.Lock()
	paths := slices.Collect(maps.Keys(e.provisional.byPath))
	e.provisional.mu.Unlock()
	for _, path := range paths {
		e.removeProvisional(path)
	}
}

// removeProvisional leaves the file if anything fails. History has its creation, so undo still removes it.
func (e *Enforcer) removeProvisional(name string) {
	file := e.provisional.forget(name)
	dir, dirErr := e.tree.Stat(path.Dir(name))
	attr, err := e.tree.Stat(name)
	if file == nil || dirErr != nil || err != nil || attr.FileID != file.id {
		return
	}
	entry, err := e.OpenEntry(vfs.ChildRef{Path: name, Folder: dir.FileID})
	if err != nil {
		return
	}
	defer entry.Close()
	permit := Permit{enforcer: e, caller: file.creator, op: &authz.Op{Kind: authz.Unlink, Path: name}}
	d := authz.Allow(name, groups.Delete)
	d.Reason = "it was made without approval, as the temp file of a save that was never finished"
	record := e.recordOf(permit.op, &d, notify.Process{})
	if e.log.Append(&record) == nil {
		_ = permit.Remove(entry, &attr, Removal{IsOpen: true, Before: func(bool) {}})
	}
}
