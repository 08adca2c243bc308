package lint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/projectroot"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
	"github.com/sandboxfs/sandboxfs/policy"
)

// maxListed bounds the names that are read from one folder.
const maxListed = 5000

// policyNames are the likely spellings of the project's policy file, in lower case.
var policyNames = []string{policy.RootFile, ".sandboxfs.yml", "sandboxfs.yaml", "sandboxfs.yml", ".sandboxfs.yaml.txt"}

// misnamedFiles warns about each file at or above the working directory that looks like the project's policy, and is not loaded.
func misnamedFiles(s *sandbox.Sandbox) (found []Finding) {
	for _, dir := range projectroot.Candidates(s.Dir()) {
		for _, name := range namesIn(dir) {
			file := filepath.Join(dir, name)
			isSame := func(loaded string) bool { return hostpath.Canonical(loaded) == hostpath.Canonical(file) }
			if !slices.Contains(policyNames, strings.ToLower(name)) || slices.ContainsFunc(s.Files, isSame) {
				continue
			}
			shown, _ := filepath.Rel(s.Dir(), file) // both are absolute
			f := Finding{Severity: Warning, Check: "misnamed-file", Source: quote.Text(shown), Message: "this file is not read", Fix: "rename it to " + policy.RootFile}
			if name == policy.RootFile {
				f.Check = "policy-above"
				f.Message = "this file does not apply to a root beneath it"
				f.Fix = quote.Text("to be held to it, give " + quote.Single(dir) + " as the root")
			}
			found = append(found, f)
		}
	}
	return found
}

// namesIn gives some of a folder's names, in order, or none if it cannot be read.
func namesIn(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()                       //nolint:errcheck // only read
	names, _ := folder.Readdirnames(maxListed) // an empty folder gives an error
	slices.Sort(names)
	return names
}
