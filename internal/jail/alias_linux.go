package jail

import (
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// aliases returns every path at which some of the tree at path can be seen: path itself, and its
// place in bind mounts of it, of an ancestor, or of a descendant.
func (t mountTable) aliases(path string) ([]string, error) {
	regions, err := t.regions(path)
	if unreachable(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	found := []string{path}
	for _, r := range regions {
		for _, m := range t {
			alias, ok := m.place(r)
			if !ok || hostpath.Within(alias, path) {
				continue
			}
			// Another mount may be stacked on m, and show something else at alias.
			id, err := mountID(alias)
			if err != nil && !unreachable(err) {
				return nil, err
			}
			if err == nil && id == m.id {
				found = append(found, alias)
			}
		}
	}
	return found, nil
}

// regions returns the regions that make up the tree at path: that of path itself, and that of each mount beneath it.
func (t mountTable) regions(path string) ([]region, error) {
	id, err := mountID(path)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t, func(m mount) bool { return m.id == id })
	if i < 0 || !hostpath.Within(path, t[i].point) {
		return nil, fmt.Errorf("%s is on no mount in /proc/self/mountinfo: run outside any chroot", quote.Single(path))
	}
	regions := []region{{t[i].shows.device, rebase(path, t[i].point, t[i].shows.path)}}
	for _, m := range t {
		if m.point != path && hostpath.Within(m.point, path) {
			regions = append(regions, m.shows)
		}
	}
	return regions, nil
}

// place returns the path at which m shows r, or a part of r. It returns false if m shows none of r.
func (m mount) place(r region) (string, bool) {
	switch {
	case m.shows.device != r.device:
		return "", false
	case hostpath.Within(r.path, m.shows.path):
		return rebase(r.path, m.shows.path, m.point), true
	default:
		return m.point, hostpath.Within(m.shows.path, r.path)
	}
}
