package inspect

import (
	"cmp"
	"fmt"
	"path"
	"strings"
	"syscall"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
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

// callPaths decides the paths of one tool call.
type callPaths struct {
	*View
	// dir and home are the call's working directory and home.
	dir, home string
	globs     int
	// leadsOutside says that a path has led out of the root.
	leadsOutside bool
	// lastCheck is the check that the latest use came to.
	lastCheck *policy.Check
	// files are those of a file tool's uses that have been decided.
	files []guard.CallFile
}

// decideFileTool gives the strictest decision on a file tool's uses.
func (p *callPaths) decideFileTool(uses []guard.Use) authz.Decision {
	strictest := allowed()
	for i, use := range uses {
		d, err := p.decideUse(use)
		if err != nil && err != syscall.EACCES { // a refusal by a file's mode is not the policy's
			reason := fmt.Sprintf("cannot reach %.300s: %v", quote.Single(use.Path), err)
			return authz.Decision{Decision: policy.Decision{Guard: guard.RulesName, Failed: true, Reason: reason}}
		}
		p.recordFile(use)
		// The guards that go by the session's past cannot know what the call will have done before its later uses.
		if i == 0 {
			d = p.Authorizer.WithGuards(d)
		}
		strictest = strictest.And(d)
		if strictest.Verdict == policy.Deny {
			break
		}
	}
	return strictest
}

// decideArgument decides a word of a shell command that may be a path. A word that leads to no file is allowed.
func (p *callPaths) decideArgument(use guard.Use) policy.Decision {
	for _, name := range p.expandGlob(use) {
		use.Path = name
		d, _ := p.decideUse(use)
		if d.Verdict == policy.Deny && d.Op != groups.List {
			d = p.Authorizer.WithAlternative(d)
			d.Reason = fmt.Sprintf("it needs %s on %s: %s", d.Op.Tool(), quote.Single(d.Path), d.Reason)
			return d.Decision
		}
	}
	return allowed().Decision
}

// expandGlob matches the last name of a path against its directory's listing, as the shell would.
func (p *callPaths) expandGlob(use guard.Use) (names []string) {
	if !use.Glob || p.globs == maxGlobs {
		return []string{use.Path}
	}
	p.globs++
	parent, pattern := path.Split(use.Path)
	dir, err := p.find(parent, followLast)
	if err != nil || !dir.file.IsDir() {
		return nil
	}
	for _, e := range p.entries(dir.path) {
		if len(names) == maxGlobMatches {
			break
		}
		if shellMatches(pattern, e.Name) && p.Authorizer.IsListed(vfs.Join(dir.path, e.Name), e.Kind == syscall.S_IFDIR) {
			names = append(names, path.Join(p.Root, dir.path, e.Name))
		}
	}
	return names
}

func shellMatches(pattern, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matches && (name[0] != '.' || pattern[0] == '.')
}

// decideUse allows whatever the mount would not refuse with a reason: what lies outside the root,
// and what is absent and not about to be made. A hidden path is answered as an absent one.
func (p *callPaths) decideUse(use guard.Use) (authz.Decision, error) {
	s, err := p.subjectOf(use)
	p.leadsOutside = p.leadsOutside || s.isOutside()
	if err != nil {
		return allowed(), err
	}
	op, reachesMount := operationOn(s, use.Op)
	p.lastCheck = &policy.Check{Path: s.path, Op: cmp.Or(op, use.Op)}
	if s.isOutside() || !reachesMount {
		return allowed(), nil
	}
	d := p.Authorizer.Check(s.path, op, s.file.IsDir() || op == groups.Mkdir)
	if d.Hidden || op == groups.List && d.Verdict == policy.Ask { // listing never asks
		return allowed(), nil
	}
	return d, nil
}

// subjectOf finds the file that a use is about. As with cp, a destination that is a directory stands for a name inside it.
func (p *callPaths) subjectOf(use guard.Use) (subject, error) {
	s, err := p.find(use.Path, lastSymlinkOf(use))
	namesDir := s.file.IsDir() || !s.exists && strings.HasSuffix(use.Path, "/")
	if err == nil && use.Inside != "" && namesDir {
		return p.find(use.Path+"/"+use.Inside, followLast)
	}
	return s, err
}

func lastSymlinkOf(use guard.Use) lastSymlink {
	if use.Op == groups.Delete || use.Op == groups.Move {
		return keepLast
	}
	return followLast
}

// whenAbsent has the operations that create their subject, and what each then comes to.
var whenAbsent = map[groups.Op]groups.Op{
	groups.Edit:   groups.Create,
	groups.Append: groups.CreateAppend,
	groups.MoveIn: groups.MoveIn,
	groups.Mkdir:  groups.Mkdir,
}

// operationOn gives the operation that a use comes to on s. reachesMount is false if the kernel would fail it by itself.
func operationOn(s subject, use groups.Op) (op groups.Op, reachesMount bool) {
	creation, creates := whenAbsent[use]
	switch {
	case !s.exists:
		return creation, creates
	case s.file.IsDir() && use == groups.Read:
		return groups.List, true
	case use == groups.MoveIn:
		use = groups.Edit
	}
	return use, !creates || use != groups.Mkdir && !s.file.IsDir()
}

// find resolves a path as the call spells it.
//
// For an asker in a sandbox, it follows only the symlinks in the root. Outside the root the server sees other
// files than the asker does, and must not reveal them.
func (p *callPaths) find(name string, last lastSymlink) (subject, error) {
	name = guard.AbsolutePath(name, p.dir, p.home)
	if last == keepLast {
		name = strings.TrimRight(name, "/")
	}
	// resolve starts in the root, so climb to / first.
	toTop := strings.Repeat("../", strings.Count(p.Root, "/"))
	s, err := p.resolve(toTop+name, last)
	if err != nil || !p.isOperator() {
		return s, err
	}
	return p.resolve(toTop+realPathOnHost(name, last), last)
}

func realPathOnHost(name string, last lastSymlink) string {
	if last == followLast {
		return hostpath.RealPath(name)
	}
	dir, base := path.Split(name)
	return path.Join(hostpath.RealPath(dir), base)
}
