package profile

import (
	"io/fs"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// Project is what an agent keeps in a root. Its paths are relative to the root.
type Project struct {
	// Locked are settings that cannot be changed, since the agent would obey them outside.
	Locked []string
	// Private are settings files of which the sandbox has a copy of its own.
	Private []string
	// Placeholders match the empty files and folders that the agent makes for its own sandbox.
	Placeholders []string
	// Probes match the paths that the agent accesses on its own, without a tool call.
	Probes []string
	// Helpers are the names of the programs that the agent starts for such accesses.
	Helpers []string
}

func (r *reader) project(v strictyaml.Value) Project {
	fields, err := v.Fields("locked", "private", "placeholders", "probes", "helpers")
	r.fail(err)
	for _, item := range fields["private"].List() {
		name := r.text(item)
		if strings.HasSuffix(name, "/") || strings.ContainsAny(name, `*?[\`) {
			r.fail(item.Errorf("%.100q is not one file; name each private file in full, and put folders under locked", name))
		}
	}
	return Project{
		Locked:       r.relativePaths(fields["locked"]),
		Private:      r.relativePaths(fields["private"]),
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
