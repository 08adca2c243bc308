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

// addAsked takes what flags and files name, in an order that lets each kind be checked against the last.
func (p *planner) addAsked() error {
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
			if err := kind.take(h); err != nil && h.Source == "" {
				return fmt.Errorf("--%s %s: %w", kind.key, quote.Single(h.Path), err)
			} else if err != nil {
				return fmt.Errorf("%s: %s %s: %w", h.Source, kind.key, quote.Single(h.Path), err)
			}
		}
	}
	return nil
}

func (p *planner) hide(h policy.HostPath) error {
	path := resolve(h.Path)
	switch err := reachable(path); {
	case withinAny(path, p.root):
		return errors.New("it lies in the root, where the policy decides; give it a rule with hide: true")
	case path == "/" || path == "/run" || within(path, "/proc"):
		return errors.New("the sandbox has mounts of its own there; name an ordinary file or folder")
	case err != nil && h.Source != "":
		return nil // a file is shared by machines that have different things to hide
	case err != nil:
		return err
	}
	aliases, err := p.aliases(path)
	p.Hide, p.hidden = append(p.Hide, path), append(p.hidden, aliases...)
	return err
}

func (p *planner) grant(h policy.HostPath, access jail.Access) error {
	path := resolve(h.Path)
	switch err := reachable(path); {
	case withinAny(path, p.root) && h.Source != "":
		return nil // a file is shared by roots, and this one's policy decides
	case withinAny(path, p.root):
		return errors.New("it lies in the root, where the policy decides; allow it with a rule")
	case err != nil:
		return err
	case withinAny(path, p.own):
		return errors.New("it is the sandbox's own record; read that outside, with 'sandboxfs log'")
	case within(path, "/dev") && jail.Reserved(path):
		return errors.New("the sandbox has mounts of its own there; add a device with --device")
	case jail.Reserved(path):
		return errors.New("the sandbox has mounts of its own there; name an ordinary file or folder")
	case slices.Contains(p.hidden, path):
		return errors.New("it is also to be hidden; drop one of the two")
	case access == jail.Readable && p.has(path, jail.Writable):
		return errors.New("it lies in a writable path, where nothing can be kept read-only; make only the other parts writable")
	case access == jail.Writable:
		if err := p.checkWritable(path); err != nil && (path == "/tmp" || path == "/var/tmp") {
			return fmt.Errorf("%w; without this, the command has an empty %s of its own to write in", err, path)
		} else if err != nil {
			return err
		}
	}
	if p.steerable(h.Path) {
		return errors.New("the way to it has a symlink that an agent can replace; name the real path")
	}
	p.add(jail.Grant{Path: path, Access: access})
	p.named = append(p.named, h.Path)
	return nil
}

func reachable(path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("%w; check the path, or create it first", errors.Unwrap(err))
	}
	return nil
}

// steerable tells whether one run could point path somewhere else for the next.
func (p *planner) steerable(path string) bool {
	steps, _ := hostpath.Resolve(path)
	return p.throughRoot(path) || slices.ContainsFunc(steps, func(step string) bool {
		return isSymlink(step) && slices.ContainsFunc(p.Jail.Writable, func(h policy.HostPath) bool { return within(step, resolve(h.Path)) })
	})
}

// checkWritable refuses a path that holds something guarded, or a step on the way to it.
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
		// whole is set where no part may be writable, even one that is named.
		whole bool
		// otherwise is a way forward, besides naming less.
		otherwise string
	}{
		{"the root", []string{p.Root}, true, "make it the root with --root"},
		{"the sandbox's own record", append([]string{p.Report}, p.Hidden...), true, "move the record with XDG_STATE_HOME, --log or --report"},
		{"what governs the next run", p.Locked, true, "keep that elsewhere"},
		{"a hidden path", slices.Concat(hidden, p.credentials), false, "keep that elsewhere"},
	} {
		for _, target := range guarded.paths {
			steps, end := hostpath.Resolve(target)
			if target == "" || !guarded.whole && end == path {
				continue
			}
			holds := slices.ContainsFunc(steps, func(step string) bool { return withinAny(step, aliases) })
			if holds || guarded.whole && slices.ContainsFunc(aliases, func(alias string) bool { return within(alias, end) }) {
				return fmt.Errorf("that would let the command change or move %s, %s; name only the other parts that it needs, or %s",
					guarded.what, quote.Single(target), guarded.otherwise)
			}
		}
	}
	return nil
}
