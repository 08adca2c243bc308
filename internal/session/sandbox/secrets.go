package sandbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/session/config"
	"github.com/sandboxfs/sandboxfs/internal/session/trust"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/policy"
)

func readBindings(user guard.User, stack policy.Stack) (vault.Bindings, error) {
	values := []strictyaml.Value{config.SecretsIn(user.Config)}
	for _, p := range stack {
		for _, section := range p.Secrets {
			values = append(values, section.Value)
		}
	}
	return vault.ReadBindings(values...)
}

// DotenvFiles gives the dotenv files that get stand-ins, as far as [guard.NearestEntries] finds them.
func (s *Sandbox) DotenvFiles() (files []string) {
	for file, kind := range guard.NearestEntries(s.Root, ".", cmp.Or(s.Start, ".")) {
		if kind.IsRegular() && standin.IsDotenv(s.Pipeline.CredentialName(file)) && s.Pipeline.IsCredential(file) {
			files = append(files, file)
		}
	}
	return files
}

// trackedKeys gives the credential files in which git has what the scanner takes for a real key.
func (s *Sandbox) trackedKeys() (files []trust.File) {
	paths, _ := gitrepo.Tracked(s.Root) // git cannot read such an index either
	paths = slices.DeleteFunc(paths, func(path string) bool { return !s.Pipeline.IsCredential(path) })
	if len(paths) == 0 {
		return nil
	}
	finder := s.newFinder()
	for _, path := range paths {
		if content, isTracked := finder.Tracked(path); isTracked && secrets.HoldsKnownToken(content) {
			files = append(files, trust.File{Path: quote.Text(path), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))})
		}
	}
	return files
}

// CheckTrackedKeys fails if git would show the sandbox a key that the user has not agreed to show.
func (s *Sandbox) CheckTrackedKeys() error {
	const shown = 3
	var paths []string
	files := s.trackedKeys()
	if files == nil {
		return nil
	}
	trusted := trust.Read(s.Root).Keys
	for _, file := range files {
		if !slices.Contains(trusted, file) {
			paths = append(paths, string(file.Path))
		}
	}
	if paths == nil {
		return nil
	}
	return fmt.Errorf("git tracks what looks like a real key in %s, and would show it to the command; "+
		"if the command may see it, run 'sandboxfs trust'; if not, replace the key, and untrack the file with 'git rm --cached'", quote.List(paths, shown))
}
