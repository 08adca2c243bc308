package lint

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

// misspeltSecrets warns of each name under a policy's secrets that nothing has, if a similar name is not listed there.
// A name that is simply absent draws no warning, since not everyone who works on a project has each of its keys.
func misspeltSecrets(s *sandbox.Sandbox) (found []Finding) {
	var listed []strictyaml.Entry
	for _, p := range s.Policies {
		for _, section := range p.Secrets {
			entries, _ := section.Value.Entries() // loading has checked them
			listed = append(listed, entries...)
		}
	}
	if listed == nil {
		return nil
	}
	names := secretNames(s)
	for _, entry := range listed {
		i := slices.IndexFunc(names, func(name string) bool {
			_, isListed := s.Bindings[name]
			return !isListed && strictyaml.Near(entry.Key, name)
		})
		if i >= 0 && !slices.Contains(names, entry.Key) {
			found = append(found, Finding{
				Severity: Warning, Check: "misspelt-secret", Source: quote.Text(entry.Value.Source()),
				Message: quote.Text(fmt.Sprintf("no dotenv key or variable is called %s", quote.Single(entry.Key))),
				Fix:     quote.Text("write " + quote.Name(names[i])),
			})
		}
	}
	return found
}

// secretNames gives the keys of the root's dotenv files, and then the names of the environment's variables.
func secretNames(s *sandbox.Sandbox) (names []string) {
	for _, path := range s.DotenvFiles() {
		file, _, err := s.Tree.OpenContent(path)
		if err != nil {
			continue
		}
		text, _ := io.ReadAll(io.LimitReader(file, standin.MaxFileSize)) // what cannot be read gets no stand-ins either
		_ = file.Close()
		names = append(names, standin.KeysOf(text)...)
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	return names
}
