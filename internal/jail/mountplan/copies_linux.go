package mountplan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// copySet identifies a group of files in one private directory that are copied in, and removed, together.
type copySet struct {
	// source is the folder's place in the store.
	source, name string
}

// settingsSet has the files that every run copies.
const settingsSet = "settings"

// addCopy makes a file with this content appear at path in the view. It is writable in a private directory, and read-only where there is no grant.
func (p *planner) addCopy(set, path string, content []byte) {
	g, isGranted := p.grantAt(path)
	switch {
	case !isGranted:
		p.add(jail.Grant{Path: path, Access: jail.Fixed, Content: string(content)})
	case g.Access == jail.Private && g.Path != path:
		files := p.copiesFor(copySet{source: g.Source, name: set})
		files[relative(g.Path, path)] = append([]byte{}, content...)
	}
}

// copiesFor returns the files of a set by name, and creates the set if need be. A set that stays empty removes what earlier runs copied.
func (p *planner) copiesFor(set copySet) map[string][]byte {
	if p.copies[set] == nil {
		p.copies[set] = map[string][]byte{}
	}
	return p.copies[set]
}

// fillPrivateFolders creates the private folders, and brings in what the host has for them.
func (p *planner) fillPrivateFolders() error {
	for _, g := range p.Grants {
		if g.Access == jail.Private {
			p.copiesFor(copySet{g.Source, settingsSet})
		}
	}
	sets := slices.SortedFunc(maps.Keys(p.copies), func(a, b copySet) int { return cmp.Compare(a.source+a.name, b.source+b.name) })
	for _, set := range sets {
		if _, err := p.openFolder(set.source); err != nil {
			return fmt.Errorf("cannot prepare the sandbox's home: %w; 'sandboxfs home --reset' starts afresh", err)
		}
	}
	return p.Store.Exclusively(func() error {
		p.runJobs(p.beforeCopies)
		for _, set := range sets {
			for _, problem := range p.folders[set.source].UpdateCopies(set.name, p.copies[set]) {
				p.Warn(problem.Error())
			}
		}
		p.runJobs(p.afterCopies)
		return nil
	})
}

// runJobs runs each job, and only warns if one fails. A failed job leaves the sandbox with less access, never with more.
func (p *planner) runJobs(jobs []func() error) {
	for _, job := range jobs {
		if err := job(); err != nil {
			p.Warn(err.Error())
		}
	}
}
