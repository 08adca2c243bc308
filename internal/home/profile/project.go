package profile

import (
	"io/fs"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// Project is what an agent keeps in a root. Its paths are relative to the root.
type Project struct {
	// Placeholders match the empty files and folders that the agent makes for its own sandbox.
	Placeholders []string
	// Probes match the paths that the agent accesses on its own, without a tool call.
	Probes []string
	// Helpers are the names of the programs that the agent starts for such accesses.
	Helpers []string
}

func (r *reader) project(v strictyaml.Value) Project {
	fields, err := v.Fields("placeholders", "probes", "helpers")
	r.fail(err)
	return Project{
		Placeholders: r.globs(fields["placeholders"]),
		Probes:       r.globs(fields["probes"]),
		Helpers:      r.texts(fields["helpers"]),
	}
}

// globs reads patterns that may have ** and braces. Unlike a policy's, one does not cover what lies beneath its match.
func (r *reader) globs(v strictyaml.Value) (globs []string) {
	for _, item := range v.List() {
		text := r.text(item)
		if !fs.ValidPath(text) || !doublestar.ValidatePattern(text) {
			r.fail(item.Errorf("%.100q is not a pattern for paths in the root; write one such as .git/** or **/.env", text))
		}
		globs = append(globs, text)
	}
	return globs
}
