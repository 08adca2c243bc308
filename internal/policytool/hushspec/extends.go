package hushspec

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// maxBases bounds a chain of extends. It is HushSpec's own limit.
const maxBases = 32

// builtinRulesets are the names that HushSpec takes for its own rulesets, even if a file has the same name.
var builtinRulesets = []string{"ai-agent", "cicd", "default", "panic", "permissive", "remote-desktop", "strict"}

// resolve reads file and the files that it extends, and merges them.
func resolve(file string) (*document, error) {
	chain, err := readChain(file)
	if err != nil {
		return nil, err
	}
	merged := &document{blocks: map[string]mapping{}, extensions: map[string]strictyaml.Value{}}
	for _, doc := range slices.Backward(chain) {
		if doc.mergeStrategy == "replace" {
			clear(merged.blocks)
			clear(merged.extensions)
		}
		// Under both merge and deep_merge, a block replaces its base's block whole. They differ only within extensions.
		maps.Copy(merged.blocks, doc.blocks)
		maps.Copy(merged.extensions, doc.extensions)
	}
	return merged, nil
}

// readChain returns the document in file, then its base, and so on.
func readChain(file string) ([]*document, error) {
	var chain []*document
	seen := map[string]bool{}
	for {
		doc, err := readDocument(file)
		if err != nil {
			return nil, err
		}
		chain = append(chain, doc)
		seen[hostpath.Canonical(file)] = true
		if !doc.extends.Given() {
			return chain, nil
		}
		if len(chain) > maxBases {
			return nil, doc.extends.Errorf("the chain of extends has more than %d bases; join some", maxBases)
		}
		file, err = findBase(file, doc.extends)
		if err != nil {
			return nil, err
		}
		if seen[hostpath.Canonical(file)] {
			return nil, doc.extends.Errorf("%s extends itself through this line; remove it", quote.Single(file))
		}
	}
}

// findBase returns the path of the file that child extends.
func findBase(child string, extends strictyaml.Value) (string, error) {
	if err := checkIsLocal(extends); err != nil {
		return "", err
	}
	base := textOf(extends)
	if !filepath.IsAbs(base) {
		base = filepath.Join(directoryOf(child), base)
	}
	info, err := os.Stat(base)
	if err != nil {
		return "", extends.Errorf("%v", cannotRead(base, err))
	}
	// Opening a FIFO or a terminal would block.
	if !info.Mode().IsRegular() {
		return "", extends.Errorf("%s is not a plain file; name a HushSpec file", quote.Single(base))
	}
	return base, nil
}

// checkIsLocal refuses a base that is more than a file's path. Importing the child alone would drop the base's denies.
func checkIsLocal(extends strictyaml.Value) error {
	reference := textOf(extends)
	name, hasPrefix := strings.CutPrefix(reference, "builtin:")
	switch {
	case strings.Contains(reference, "://"):
		return extends.Errorf("import fetches nothing; download %.200q, and name your copy here, as in extends: ./base.yaml", reference)
	case hasPrefix || slices.Contains(builtinRulesets, name):
		return extends.Errorf("%.100q is built into HushSpec, and not into sandboxfs; "+
			"save it from rulesets/ or library/ in github.com/backbay-labs/hush, and name your copy here, as in extends: ./base.yaml", name)
	case strings.Contains(reference, "#sha256:"):
		return extends.Errorf("import cannot verify a pinned digest; compare it with what 'h2h hash --own' prints for the base, then remove it from this line")
	}
	return nil
}

// directoryOf returns the directory that really holds file. Unless a symlink is involved, it keeps the user's spelling for messages.
func directoryOf(file string) string {
	dir := filepath.Dir(file)
	resolved := hostpath.Canonical(file)
	absolute, err := filepath.Abs(file)
	if err != nil || resolved == "" || resolved == absolute {
		return dir
	}
	return filepath.Dir(resolved)
}
