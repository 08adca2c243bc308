package gate

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxGlobs and maxGlobMatches bound the listings and checks for one command line. The rest is left to the mount.
const (
	maxGlobs       = 16
	maxGlobMatches = 256
)

// callPaths judges the paths of one call.
type callPaths struct {
	*View
	dir, home string
	globs     int
	// outside says that a path has led out of the root.
	outside bool
	// last is what the latest use came to.
	last *policy.Check
}

// ofFileTool gives the strictest ruling on a file tool's uses.
func (p *callPaths) ofFileTool(uses []guard.Use) ruling {
	result := allowed()
	for i, use := range uses {
		r, err := p.judge(use)
		if err != nil && err != syscall.EACCES { // the kernel's own refusal is not the policy's
			return ruling{Decision: policy.Decision{Guard: "rules", Failed: true, Reason: fmt.Sprintf("cannot reach %.300s: %v", quote.Single(use.Path), err)}}
		}
		// The guards that know the session's past cannot know what the call will have done before its later uses.
		if i == 0 {
			r = p.reviewed(r)
		}
		if result = result.and(r); result.Verdict == policy.Deny {
			break
		}
	}
	return result
}

// ofCommand words the refusal of an argument. Any word may be taken for one, so what is no file is passed over.
func (p *callPaths) ofCommand(use guard.Use) policy.Decision {
	for _, use.Path = range p.expand(use) {
		if r, _ := p.judge(use); r.Verdict == policy.Deny && r.Op != groups.List {
			r = p.explained(r)
			r.Reason = fmt.Sprintf("it needs %s on %s: %s", r.Op.Tool(), quote.Single(r.Path), r.Reason)
			return r.Decision
		}
	}
	return allowed().Decision
}

// expand matches a last name against its folder's listing, as the shell would.
func (p *callPaths) expand(use guard.Use) (names []string) {
	if !use.Glob || p.globs == maxGlobs {
		return []string{use.Path}
	}
	p.globs++
	dir, pattern := path.Split(use.Path)
	folder, err := p.find(dir, true)
	if err != nil || !folder.file.IsDir() {
		return nil
	}
	for _, e := range p.entries(folder.path) {
		matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), e.Name)
		if matches && (e.Name[0] != '.' || pattern[0] == '.') && p.listed(vfs.Join(folder.path, e.Name), e.Kind == syscall.S_IFDIR) {
			if names = append(names, path.Join(p.root, folder.path, e.Name)); len(names) == maxGlobMatches {
				break
			}
		}
	}
	return names
}

// judge allows whatever the mount would not refuse with a reason: what lies outside the root, and
// what is absent and not about to be made. A hidden path is answered as those are.
func (p *callPaths) judge(use guard.Use) (ruling, error) {
	byName := use.Op == groups.Delete || use.Op == groups.Move
	s, err := p.find(use.Path, !byName)
	if err == nil && use.Inside != "" && (s.file.IsDir() || !s.exists && strings.HasSuffix(use.Path, "/")) {
		s, err = p.find(use.Path+"/"+use.Inside, true)
	}
	op, refusable := opOn(s, use.Op)
	if err == nil {
		p.last = &policy.Check{Path: s.path, Op: cmp.Or(op, use.Op)}
	}
	if p.outside = p.outside || path.IsAbs(s.path); err != nil || path.IsAbs(s.path) || !refusable {
		return allowed(), err
	}
	r := p.check(s.path, op, s.file.IsDir() || op == groups.Mkdir)
	if r.Hidden || op == groups.List && r.Verdict == policy.Ask { // listing never asks
		return allowed(), nil
	}
	return r, nil
}

var creating = map[groups.Op]groups.Op{groups.Edit: groups.Create, groups.Append: groups.CreateAppend, groups.MoveIn: groups.MoveIn, groups.Mkdir: groups.Mkdir}

// opOn is the operation that a use comes to on what is there, if any.
func opOn(s subject, op groups.Op) (groups.Op, bool) {
	made, creates := creating[op]
	switch {
	case !s.exists:
		return made, creates
	case s.file.IsDir() && op == groups.Read:
		return groups.List, true
	case op == groups.MoveIn:
		op = groups.Edit
	}
	return op, !creates || op != groups.Mkdir && !s.file.IsDir()
}

func (p *callPaths) find(name string, followLast bool) (subject, error) {
	switch first, rest, _ := strings.Cut(name, "/"); {
	case first == "~" && path.IsAbs(p.home):
		name = p.home + "/" + rest
	case !path.IsAbs(name):
		name = p.dir + "/" + name
	}
	if !followLast {
		name = strings.TrimRight(name, "/")
	}
	// Not cleaned: what .. means after a symlink is for the resolver, which starts in the root, to say.
	return p.resolve(strings.Repeat("../", strings.Count(p.root, "/"))+name, followLast)
}
