package guard

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// credentialLinks finds the symlinks with a credential's name, such as .env, that lead to a file with an ordinary name in the root.
// It returns each link's path by that of its file. It looks only at the top and in the starting folder, so that no session has to walk the tree.
func credentialLinks(s Session) map[string]string {
	links := map[string]string{}
	for _, dir := range []string{".", s.Start} {
		entries, _ := os.ReadDir(filepath.Join(s.Root, dir)) // the sandbox cannot list it either
		for _, entry := range entries {
			link := path.Join(dir, entry.Name())
			if entry.Type() != fs.ModeSymlink || !IsDefaultCredential(link) {
				continue
			}
			target := hostpath.Canonical(filepath.Join(s.Root, link))
			file, isInRoot := hostpath.Relative(target, s.Root)
			if info, err := os.Stat(target); isInRoot && err == nil && info.Mode().IsRegular() && !IsDefaultCredential(file) {
				links[file] = link
			}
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
