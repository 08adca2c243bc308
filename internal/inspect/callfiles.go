package inspect

import (
	"path"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard"
)

// recordFile adds a file tool's use to p.files, once decideUse has decided it. A read and the change that follows it become one entry.
func (p *callPaths) recordFile(use guard.Use) {
	file := guard.CallFile{Use: use}
	resolved, err := p.realPath(use.Path, lastSymlinkOf(use))
	if err == nil {
		file.Path = resolved
	}
	if err == nil && !path.IsAbs(p.lastCheck.Path) {
		file.Check = p.lastCheck
	}
	if len(p.files) > 0 && use.Op != groups.Read {
		previous := &p.files[len(p.files)-1]
		if previous.Use.Op == groups.Read && previous.Use.Path == use.Path {
			file.IsReadFirst = true
			*previous = file
			return
		}
	}
	p.files = append(p.files, file)
}

func (p *callPaths) resolveAbsolute(name string) (string, error) { return p.realPath(name, followLast) }

// realPath returns the absolute path that a call's path leads to.
func (p *callPaths) realPath(name string, last lastSymlink) (string, error) {
	s, err := p.find(name, last)
	if err != nil {
		return "", err
	}
	if s.isOutside() {
		return s.path, nil
	}
	return path.Join(p.Root, s.path), nil
}

// repositoryOf returns the top of the git work tree that holds an absolute directory, or "". It looks no higher than the root.
func (p *callPaths) repositoryOf(dir string) string {
	inside, isWithin := hostpath.Relative(dir, p.Root)
	if !isWithin {
		return ""
	}
	for {
		marker, err := p.find(path.Join(p.Root, inside, ".git"), keepLast)
		if err == nil && marker.exists {
			return path.Join(p.Root, inside)
		}
		if inside == "." {
			return ""
		}
		inside = path.Dir(inside)
	}
}
