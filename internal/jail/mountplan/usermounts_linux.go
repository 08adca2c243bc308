package mountplan

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/policy"
)

// addUserPaths applies the paths that the user named in flags and settings files. Each kind is checked against the kinds before it, so the order matters.
func (p *planner) addUserPaths() error {
	for _, kind := range []struct {
		key   string
		paths []policy.HostPath
		take  func(policy.HostPath) error
	}{
		{"hide", p.Jail.Hide, p.hide},
		{"writable", p.Jail.Writable, func(h policy.HostPath) error { return p.grant(h, jail.Writable) }},
		{"readable", p.Jail.Readable, func(h policy.HostPath) error { return p.grant(h, jail.Readable) }},
		{"device", p.Jail.Devices, p.addDevice},
	} {
		for _, h := range kind.paths {
			err := kind.take(h)
			if err == nil {
				continue
			}
			if h.Source == "" {
				return fmt.Errorf("--%s %s: %w", kind.key, quote.Single(h.Path), err)
			}
			return fmt.Errorf("%s: %s %s: %w", h.Source, kind.key, quote.Single(h.Path), err)
		}
	}
	return nil
}

func (p *planner) hide(h policy.HostPath) error {
	path := hostpath.RealPath(h.Path)
	err := checkExists(path)
	switch {
	case hostpath.WithinAny(path, p.root):
		return errors.New("it lies in the root, where the policy decides; give it a rule with hide: true")
	case path == "/" || path == "/run" || hostpath.Within(path, "/proc"):
		return errors.New("the sandbox has mounts of its own there; name an ordinary file or folder")
	case err != nil && h.Source != "":
		return nil // one settings file may serve several machines, and not all of them have this path
	case err != nil:
		return err
	}
	aliases, err := p.aliases(path)
	p.Hide = append(p.Hide, path)
	p.hidden = append(p.hidden, aliases...)
	return err
}

func (p *planner) grant(h policy.HostPath, access jail.Access) error {
	path := hostpath.RealPath(h.Path)
	err := checkExists(path)
	switch {
	case hostpath.WithinAny(path, p.root) && h.Source != "":
		return nil // one settings file serves every root, and inside this root the policy decides
	case hostpath.WithinAny(path, p.root):
		return errors.New("it lies in the root, where the policy decides; allow it with a rule")
	case err != nil:
		return err
	case hostpath.WithinAny(path, p.own):
		return errors.New("it is the sandbox's own record; read that outside, with 'sandboxfs log'")
	case hostpath.Within(path, "/dev") && jail.Reserved(path):
		return errors.New("the sandbox has mounts of its own there; add a device with --device")
	case jail.Reserved(path):
		return errors.New("the sandbox has mounts of its own there; name an ordinary file or folder")
	case slices.Contains(p.hidden, path):
		return errors.New("it is also to be hidden; drop one of the two")
	case access == jail.Readable && p.has(path, jail.Writable):
		return errors.New("it lies in a writable path, where nothing can be kept read-only; make only the other parts writable")
	case access == jail.Writable:
		err := p.checkWritable(path)
		if err != nil && (path == "/tmp" || path == "/var/tmp") {
			return fmt.Errorf("%w; without this, the command has an empty %s of its own to write in", err, path)
		}
		if err != nil {
			return err
		}
	}
	if p.isRedirectable(h.Path) {
		return errors.New("the way to it has a symlink that an agent can replace; name the real path")
	}
	p.add(jail.Grant{Path: path, Access: access})
	p.named = append(p.named, h.Path)
	return nil
}

func checkExists(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%w; check the path, or create it first", errors.Unwrap(err))
	}
	return nil
}

// isRedirectable reports whether an agent could change where path leads in a later run: path leads into the root,
// or passes through a symlink in the root or in a writable path.
func (p *planner) isRedirectable(path string) bool {
	steps, _ := hostpath.Resolve(path)
	return p.throughRoot(path) || slices.ContainsFunc(steps, func(step string) bool {
		return isSymlink(step) && slices.ContainsFunc(p.Jail.Writable, func(h policy.HostPath) bool { return hostpath.Within(step, hostpath.RealPath(h.Path)) })
	})
}

// checkWritable refuses to make path writable if it contains a protected path, or a directory or symlink on the way to one.
func (p *planner) checkWritable(path string) error {
	aliases, err := p.aliases(path)
	if err != nil {
		return err
	}
	var hidden []string
	for _, h := range p.Jail.Hide {
		hidden = append(hidden, h.Path)
	}
	for _, guarded := range []struct {
		what  string
		paths []string
		// whole forbids making any part of these paths writable, even by naming it exactly.
		whole bool
		// otherwise is the error's second piece of advice.
		otherwise string
	}{
		{what: "the root", paths: []string{p.Root}, whole: true, otherwise: "make it the root with --root"},
		{
			what: "the sandbox's own record", paths: append([]string{p.Report}, p.Hidden...), whole: true,
			otherwise: "move the record with XDG_STATE_HOME, --log or --report",
		},
		{what: "what governs the next run", paths: p.Locked, whole: true, otherwise: "keep that elsewhere"},
		{what: "a hidden path", paths: slices.Concat(hidden, p.credentials), otherwise: "keep that elsewhere"},
	} {
		for _, target := range guarded.paths {
			steps, end := hostpath.Resolve(target)
			namedExactly := !guarded.whole && end == path
			if target == "" || namedExactly {
				continue
			}
			containsTarget := slices.ContainsFunc(steps, func(step string) bool { return hostpath.WithinAny(step, aliases) })
			insideTarget := slices.ContainsFunc(aliases, func(alias string) bool { return hostpath.Within(alias, end) })
			if containsTarget || (guarded.whole && insideTarget) {
				return fmt.Errorf("that would let the command change or move %s, %s; name only the other parts that it needs, or %s",
					guarded.what, quote.Single(target), guarded.otherwise)
			}
		}
	}
	return nil
}
