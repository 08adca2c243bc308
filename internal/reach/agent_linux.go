package reach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/quote"
)

// addProfile lists what may reach the host, not what may not, so that a setting
// which a later version of the agent adds is safe too.
func (p *planner) addProfile() error {
	if p.Profile == nil {
		return nil
	}
	home, _ := os.UserHomeDir()
	named, seeds := filepath.Join(home, p.Profile.Folder), p.seeds(home)
	if moved := os.Getenv(p.Profile.Variable); moved != "" {
		named, seeds = filepath.Join(moved, p.Profile.Beneath), nil
	}
	dir := resolve(named)
	if !filepath.IsAbs(named) || p.throughRoot(named) || p.offLimits(dir) || p.settled(dir) {
		p.Warn(fmt.Sprintf("the %s profile does not cover %s, which the policy or your jail settings govern", p.Profile.name, quote.Single(named)))
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make %s's folder: %w; set %s to a folder of your own", p.Profile.name, err, p.Profile.Variable)
	}
	p.add(jail.Grant{Path: dir, Access: jail.Layered, Layer: p.layer(p.Profile.name), Seeds: seeds})
	for variable, path := range p.Profile.Env {
		p.Env[variable] = filepath.Join(dir, path)
	}
	for _, name := range p.Profile.Settings {
		p.fix(filepath.Join(dir, name), strings.HasSuffix(name, "/"))
	}
	for _, name := range p.Profile.Shared {
		if err := p.share(filepath.Join(dir, name), strings.HasSuffix(name, "/")); err != nil {
			return err
		}
	}
	return nil
}

func (p *planner) seeds(home string) map[string]string {
	seeds := map[string]string{}
	for _, name := range p.Profile.Seeds {
		named := filepath.Join(home, name)
		if path := resolve(named); exists(path) && !p.throughRoot(named) && !p.offLimits(path) {
			seeds[name] = path
		}
	}
	return seeds
}

func (p *planner) fix(path string, folder bool) {
	switch {
	case exists(path) && withinAny(path, p.root):
	case exists(path):
		p.add(jail.Grant{Path: path, Access: jail.Readable})
	case filepath.Ext(path) == ".json":
		p.add(jail.Grant{Path: path, Access: jail.Fixed, Content: "{}\n"})
	default:
		p.add(jail.Grant{Path: path, Access: jail.Fixed, Folder: folder})
	}
}

// share leaves to the layer a file that the host lacks, and whatever cannot safely be writable.
func (p *planner) share(path string, folder bool) error {
	if folder {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot make %s's folder: %w; check its permissions", p.Profile.name, err)
		}
	}
	if exists(path) && !isSymlink(path) && !p.offLimits(path) && p.checkWritable(path) == nil {
		p.add(jail.Grant{Path: path, Access: jail.Writable})
	}
	return nil
}
