package guard

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// credentialLinks finds the symlinks that list covers, such as .env, and that lead to a file with an ordinary name in the root.
// It returns each link's path by that of its file.
func credentialLinks(s Session, list *credentialList) map[string]string {
	links := map[string]string{}
	for link, kind := range NearestEntries(s.Root, ".", s.Start) {
		if kind != fs.ModeSymlink || !list.covers(link) {
			continue
		}
		target := hostpath.Canonical(filepath.Join(s.Root, link))
		file, isInRoot := hostpath.Relative(target, s.Root)
		if info, err := os.Stat(target); isInRoot && err == nil && info.Mode().IsRegular() && !IsDefaultCredential(file) {
			links[file] = link
		}
	}
	return links
}

// CredentialName returns the path by which a credential file's format is known. That is its own, or the symlink's that makes it a credential.
func (p *Pipeline) CredentialName(file string) string {
	if p.credentials == nil {
		return file
	}
	return cmp.Or(p.credentials.links[file], file)
}
