package guard

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// credentialLinks finds the symlinks that list covers, such as .env, and that lead to a file with an ordinary name in the root.
// It returns the links' paths, nearest first, by that of their file.
func credentialLinks(s Session, list *credentialList) map[string][]string {
	links := map[string][]string{}
	for link, kind := range NearestEntries(s.Root, ".", s.Start) {
		if kind != fs.ModeSymlink || !list.covers(link) {
			continue
		}
		target := hostpath.Canonical(filepath.Join(s.Root, link))
		file, isInRoot := hostpath.Relative(target, s.Root)
		if info, err := os.Stat(target); isInRoot && err == nil && info.Mode().IsRegular() && !IsDefaultCredential(file) {
			links[file] = append(links[file], link)
		}
	}
	return links
}

// CredentialName returns the path by which a credential file's format is known. That is its own, or the symlink's that makes it a credential.
// If its symlinks disagree, it is its own, so that a planted link cannot choose a format that shows more.
func (p *Pipeline) CredentialName(file string) string {
	if p.credentials == nil {
		return file
	}
	links := p.credentials.links[file]
	disagrees := func(link string) bool { return stemOf(link) != stemOf(links[0]) }
	if links == nil || slices.ContainsFunc(links, disagrees) {
		return file
	}
	return links[0]
}

// stemOf gives a file's name, and for each spelling such as .env.local, just .env.
func stemOf(file string) string {
	name := path.Base(file)
	if strings.HasPrefix(name, ".env.") {
		return ".env"
	}
	return name
}
