// Package scaffold writes a first policy that fits a tree.
//
// It goes by names alone, so it switches on only what ordinary work never needs to change,
// and offers the rest as comments.
package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/policy"
)

const heading = `## The policy for 'sandboxfs run' in this project. It applies beside the default preset, which keeps
## credential files from the sandbox, and holds changes to what your machine runs unasked.
## To switch a suggestion on, remove the single '# ' from its lines.
## To see the effect: sandboxfs inspect --tree

extends:
  - default
`

const hookGuards = `
guards:
  ## The hook refuses command lines that are known to be dangerous, or that name a protected path.
  shell_command: {}
`

// writePolicy writes root's policy file, with more appended. The error is fs.ErrExist if the name is taken, even by a
// dangling symlink.
func writePolicy(root, more string) error {
	name := filepath.Join(root, policy.RootFile)
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write the policy: %w", err)
	}
	_, err = file.WriteString(draft(survey(root)) + more)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name) // a partly written policy might still load
		return fmt.Errorf("cannot write the policy: %w", err)
	}
	return nil
}

func draft(entries []string) string {
	var text strings.Builder
	text.WriteString(heading)
	for _, p := range presets {
		if p.markers == nil || len(p.markers.matching(entries)) > 0 {
			commentMark := "# "
			if p.on {
				commentMark = ""
			}
			fmt.Fprintf(&text, "  ## %s\n  %s- %s\n", p.about, commentMark, p.name)
		}
	}
	text.WriteString("\nrules:\n")
	suggested := false
	for _, r := range rules {
		if found := r.markers.matching(entries); len(found) > 0 {
			text.WriteString(r.comment(patternsFor(found)))
			suggested = true
		}
	}
	if !suggested {
		text.WriteString(example.comment([]string{"docs"}))
	}
	return text.String()
}

// installedPackages is the exception to a pattern for any depth. Installing writes there.
const installedPackages = "**/{node_modules,site-packages}/**"

func (r rule) comment(patterns []string) string {
	var quoted []string
	except := ""
	for _, pattern := range patterns {
		if path.Base(pattern) == r.anywhere {
			pattern = "**/" + r.anywhere
			except = fmt.Sprintf("  #   except: %q\n", installedPackages)
		}
		if text := strconv.Quote(pattern); !slices.Contains(quoted, text) {
			quoted = append(quoted, text)
		}
	}
	return fmt.Sprintf("  ## %s\n  # - path: [%s]\n%s  #   deny: [%s]\n  #   reason: %q\n", r.about, strings.Join(quoted, ", "), except, r.deny, r.reason)
}
