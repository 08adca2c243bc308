package enforce

// A temp file of mkstemp's says nothing of the file that it will become. So where a rule asks, it is created without a
// question, and is provisional. The person is asked once, at its rename, when both the name and the content are known.
// One that is not renamed is taken out of the tree: see unapproved_linux.go.

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/enforce/approval"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/staging"
	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	// maxProvisional is how many such files there can be. Past it, creating one is asked about.
	maxProvisional = 16
	// provisionalTTL starts when the file's last use ends. It leaves time to answer the question about its rename.
	provisionalTTL = staging.TempTTL + approval.MaxWait
)

// provisionalFiles are the temp files that exist without approval.
type provisionalFiles struct {
	mu     sync.Mutex // guards byPath and its values. Only the clock's lock is taken while it is held.
	byPath map[string]*provisionalFile
}

type provisionalFile struct {
	id      vfs.FileID
	path    string
	creator vfs.Caller
	// users counts its open handles, and the renames of it that wait for an answer.
	users int
	// timer is nil while it has users.
	timer clock.Timer
}

// isOnlyRulesAsking reports whether d is an ask in which no other guard has a part.
func isOnlyRulesAsking(d *authz.Decision) bool {
	return d.Verdict == policy.Ask && d.Guard == guard.RulesName && d.Evidence == nil
}

// concernsProvisional reports whether op creates or finishes a provisional file.
func (e *Enforcer) concernsProvisional(op *authz.Op) bool {
	if len(op.Moves) > 0 {
		return false
	}
	if op.Kind == authz.Create {
		return e.createsTempFile(op) && e.provisional.hasRoom()
	}
	attr, err := e.tree.Stat(op.Path)
	return err == nil && e.provisional.has(attr.FileID, op.Path)
}

// createsTempFile goes by what mkstemp does: O_RDWR, O_EXCL, mode 0600, and a random part in the name.
func (e *Enforcer) createsTempFile(create *authz.Op) bool {
	if !create.IsExclusive {
		return false
	}
	dir, name := vfs.Split(create.Path)
	if tempname.IsReserved(name) {
		return true
	}
	if create.Mode&0o7777 != 0o600 || !create.Access.Read || !create.Access.Edit {
		return false
	}
	// A rule that asks about this very name, such as **/package.json, shows that it is not random.
	return slices.ContainsFunc(tempname.Templates(name), func(template string) bool {
		return e.Authorizer().FileVerdict(vfs.Join(dir, template), groups.Create) == policy.Ask
	})
}

func (p *provisionalFiles) hasRoom() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.byPath) < maxProvisional
}

func (p *provisionalFiles) has(id vfs.FileID, path string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.byPath[path]
	return file != nil && file.id == id
}

// add registers a file that its creator has open. Pass the result to endProvisionalUse.
func (p *provisionalFiles) add(id vfs.FileID, path string, creator vfs.Caller) *provisionalFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPath == nil {
		p.byPath = map[string]*provisionalFile{}
	}
	file := &provisionalFile{id: id, path: path, creator: creator, users: 1}
	p.byPath[path] = file
	return file
}

// beginUse stops a file's timer. It gives nil if the file is not provisional. Pass the result to endProvisionalUse.
func (p *provisionalFiles) beginUse(id vfs.FileID, path string) *provisionalFile {
	p.mu.Lock()
	defer p.mu.Unlock()
	file := p.byPath[path]
	if file == nil || file.id != id {
		return nil
	}
	file.users++
	file.stopTimer()
	return file
}

// endProvisionalUse starts the file's timer afresh if that was its last user. file may be nil.
func (e *Enforcer) endProvisionalUse(file *provisionalFile) {
	if file == nil {
		return
	}
	p := &e.provisional
	p.mu.Lock()
	defer p.mu.Unlock()
	file.users--
	if file.users > 0 || p.byPath[file.path] != file {
		return
	}
	file.timer = e.options.Clock.AfterFunc(provisionalTTL, func() {
		if p.takeIfUnused(file) {
			e.takeOutOfTree(file)
		}
	})
}

// stopTimer needs provisionalFiles.mu.
func (f *provisionalFile) stopTimer() {
	if f.timer != nil {
		f.timer.Stop()
		f.timer = nil
	}
}

// takeIfUnused takes a file out of the table, and reports whether it did.
func (p *provisionalFiles) takeIfUnused(file *provisionalFile) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if file.users > 0 || p.byPath[file.path] != file {
		return false
	}
	delete(p.byPath, file.path)
	return true
}

// takeAll empties the table, and gives its files in order of path.
func (p *provisionalFiles) takeAll() (files []*provisionalFile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(p.byPath)) {
		p.byPath[path].stopTimer()
		files = append(files, p.byPath[path])
	}
	clear(p.byPath)
	return files
}

// forget is for a path that has been unlinked.
func (p *provisionalFiles) forget(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if file := p.byPath[path]; file != nil {
		file.stopTimer()
		delete(p.byPath, path)
	}
}

// noteRename forgets the files that were renamed or replaced, and follows those whose directory has moved.
func (p *provisionalFiles) noteRename(moves []authz.Move) {
	for _, m := range moves {
		p.forget(m.From)
		p.forget(m.To)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	files := slices.Collect(maps.Values(p.byPath))
	clear(p.byPath)
	for _, file := range files {
		for _, m := range moves {
			if rest, isBeneath := strings.CutPrefix(file.path, m.From+"/"); isBeneath {
				file.path = vfs.Join(m.To, rest)
				break
			}
		}
		p.byPath[file.path] = file
	}
}
