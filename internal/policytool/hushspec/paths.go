package hushspec

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// refusedInPatterns matches the characters that a sandboxfs pattern cannot hold: line breaks, invisible ones, and a space at its end.
var refusedInPatterns = regexp.MustCompile(`[\r\n\x{200b}\x{feff}]|[\s\pZ]$`)

// convertForbiddenPaths writes a rule, and not the guard forbidden_path, whose exceptions would also open the default preset's credential files.
func (c *converter) convertForbiddenPaths(b mapping) {
	denied := c.pathPatterns(b.entries("patterns"), restricts)
	if len(denied) == 0 {
		return
	}
	c.rules.line("  - deny: [read, search, mutate-content, mutate-structure]")
	c.rules.line("    final: true")
	c.rules.list("path", denied)
	c.rules.optionalList("except", c.pathPatterns(b.entries("exceptions"), permits))
}

func (c *converter) convertPathAllowlist(b mapping) {
	// A missing list refuses everything in HushSpec and nothing in sandboxfs, so read and write are written even if empty.
	read := c.pathPatterns(b.entries("read"), permits)
	write := c.pathPatterns(b.entries("write"), permits)
	c.guards.line("  path_allowlist:")
	c.guards.list("read", read)
	c.guards.list("write", write)
	if len(b.entries("patch")) == 0 {
		return // both languages fall back on write
	}
	patch := c.pathPatterns(b.entries("patch"), permits)
	c.guards.list("patch", patch)
	if !slices.Equal(slices.Sorted(slices.Values(patch)), slices.Sorted(slices.Values(write))) {
		c.note(b.fields["patch"], "path_allowlist.patch decides every change to a file that exists, and write the rest: "+
			"a mount cannot tell a patch from an overwrite")
	}
}

// pathPatterns converts a list of HushSpec globs to sandboxfs patterns.
func (c *converter) pathPatterns(entries []entry, effect effect) (all []string) {
	for _, e := range entries {
		patterns, err := c.convertPath(e, effect)
		if err != nil {
			c.noteEntry(e, "is left out: %v", err)
		}
		all = append(all, patterns...)
	}
	return all
}

func (c *converter) convertPath(e entry, effect effect) (patterns []string, err error) {
	globs, err := c.rebase(e, effect)
	if err != nil {
		return nil, err
	}
	for _, g := range globs {
		if effect == permits {
			patterns = append(patterns, g.exactPattern())
			continue
		}
		// HushSpec compares names in composed Unicode, and sandboxfs compares bytes, so a deny needs the decomposed form too.
		composed := refusedInPatterns.ReplaceAllString(g.broadPattern(), "?")
		patterns = append(patterns, composed, norm.NFD.String(composed))
	}
	for _, pattern := range patterns {
		if _, err := index.Parse(pattern); err != nil {
			return nil, err
		}
	}
	return patterns, nil
}

// rebase returns the globs, relative to the root, for one entry.
func (c *converter) rebase(e entry, effect effect) ([]glob, error) {
	root := norm.NFC.String(c.root)
	pattern := norm.NFC.String(c.withResolvedRoot(e.text))
	globs, err := parseGlobs(pattern)
	if err != nil {
		return nil, err
	}
	var inRoot []glob
	for _, g := range globs {
		inRoot = append(inRoot, g.beneath(root)...)
	}
	if strings.HasPrefix(pattern, "/") {
		if len(inRoot) == 0 {
			return nil, errors.New("it matches nothing inside the root; check --root, or use jail for a path outside")
		}
		if !hostpath.Within(pattern, root) {
			c.noteEntry(e, "applies only inside the root; use jail for a path outside")
		}
		return inRoot, nil
	}
	// HushSpec matches a path as the agent gives it. If that is absolute, **/work/** matches all of the root /work/app.
	extra := slices.DeleteFunc(inRoot, func(g glob) bool {
		return slices.ContainsFunc(globs, func(relative glob) bool { return slices.Equal(g, relative) })
	})
	if len(extra) == 0 {
		return globs, nil
	}
	if effect == permits {
		c.noteEntry(e, "is narrower: it is not matched against the root's own path; to allow that, write it as an absolute path")
		return globs, nil
	}
	c.noteEntry(e, "also matches through the root's own path, so it denies %s too", extra[0].broadPattern())
	return append(globs, extra...), nil
}

// withResolvedRoot respells an absolute pattern that reaches the root through a symlink. It returns any other unchanged.
func (c *converter) withResolvedRoot(pattern string) string {
	if !strings.HasPrefix(pattern, "/") || hostpath.Within(pattern, c.root) {
		return pattern
	}
	dir := ""
	for name := range strings.SplitSeq(pattern[1:], "/") {
		if name == "" || name == "." || name == ".." {
			break
		}
		dir += "/" + name
		resolved := hostpath.Canonical(dir)
		if resolved == "" {
			break
		}
		if resolved == c.root {
			return c.root + pattern[len(dir):]
		}
	}
	return pattern
}
