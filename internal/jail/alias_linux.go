package jail

import (
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// aliases returns every path at which some of the tree at path can be seen: path itself, and its
// place in bind mounts of it, of an ancestor, or of a descendant.
func (t mountTable) aliases(path string) ([]string, error) {
	regions, err := t.regions(path)
	if unreachable(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := []string{path}
	for _, r := range regions {
		for _, m := range t {
			alias, ok := m.place(r)
			if !ok || within(alias, path) {
				continue
			}
			// Another mount may lie over this one, and show something else there.
			if id, err := mountID(alias); err == nil && id == m.id {
				found = append(found, alias)
			} else if err != nil && !unreachable(err) {
				return nil, err
			}
		}
	}
	return found, nil
}

// regions returns what the tree at path is made of: its own region, and each one mounted beneath.
func (t mountTable) regions(path string) ([]region, error) {
	id, err := mountID(path)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(t, func(m mount) bool { return m.id == id })
	if i < 0 || !within(path, t[i].point) {
		return nil, fmt.Errorf("%s is on no mount in /proc/self/mountinfo: run outside any chroot", quote.Single(path))
	}
	regions := []region{{t[i].shows.device, rebase(path, t[i].point, t[i].shows.path)}}
	for _, m := range t {
		if m.point != path && within(m.point, path) {
			regions = append(regions, m.shows)
		}
	}
	return regions, nil
}

// place returns where m shows r, or the part of r that it has.
func (m mount) place(r region) (string, bool) {
	switch {
	case m.shows.device != r.device:
		return "", false
	case within(r.path, m.shows.path):
		return rebase(r.path, m.shows.path, m.point), true
	default:
		return m.point, within(m.shows.path, r.path)
	}
}
