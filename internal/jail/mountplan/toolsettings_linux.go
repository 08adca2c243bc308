package mountplan

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/toolconfig"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// cleaner returns a settings file without its credentials.
type cleaner func(text []byte) ([]byte, error)

func (p *planner) npmSettings() string {
	return cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), p.inHome(".npmrc"))
}

// certificatesInSettings returns the files of trusted authorities that the tools' settings name.
func (p *planner) certificatesInSettings() (paths []string) {
	for _, setting := range []struct{ file, key string }{
		{p.npmSettings(), "cafile"},
		{p.inHome(".yarnrc"), "cafile"},
		{p.inHome(".yarnrc.yml"), "httpsCaFilePath"},
		{p.inConfig("pip/pip.conf"), "cert"},
		{p.inHome(".pip/pip.conf"), "cert"},
		{filepath.Join(p.cargoHome(), "config.toml"), "cainfo"},
	} {
		if value := p.hostSetting(setting.file, setting.key); value != "" {
			paths = append(paths, expandPath(value, p.home, p.home))
		}
	}
	return paths
}

// addToolSettings copies the settings of the common tools, so that they use the same registries and identity as outside.
func (p *planner) addToolSettings() error {
	lines := func(text []byte) ([]byte, error) { return toolconfig.CleanLines(text, p.passes), nil }
	p.copyToolSettings(p.npmSettings(), p.cleanNpmrc)
	for _, file := range []string{
		p.inHome(".yarnrc"),
		p.inHome(".yarnrc.yml"),
		p.inConfig("pip/pip.conf"),
		p.inHome(".pip/pip.conf"),
		os.Getenv("PIP_CONFIG_FILE"),
		p.goEnvFile(),
		p.inHome(".tool-versions"),
	} {
		p.copyToolSettings(file, lines)
	}
	for _, file := range []string{
		filepath.Join(p.cargoHome(), "config.toml"),
		filepath.Join(p.cargoHome(), "config"),
		p.inConfig("uv/uv.toml"),
		p.inHome(".bunfig.toml"),
		p.inConfig("mise/config.toml"),
	} {
		p.copyToolSettings(file, toolconfig.CleanTOML)
	}
	p.copyToolSettings(filepath.Join(p.accountHome, ".m2", "settings.xml"), toolconfig.CleanMaven)
	p.addPnpmSettings()
	p.addGitSettings()
	return nil
}

// copyToolSettings copies a file whose URLs are the user's own registries, with stand-ins for the logins in them.
func (p *planner) copyToolSettings(named string, clean cleaner) {
	p.copySettings(settingsSet, named, func(text []byte) ([]byte, error) {
		cleaned, err := clean(text)
		if err != nil {
			return nil, err
		}
		p.noteSites(string(cleaned))
		return p.restoreLogins(named, text, cleaned), nil
	})
}

// addPnpmSettings names the store in pnpm's own file. Before version 11 pnpm reads only npm's variables, and npm warns of those.
func (p *planner) addPnpmSettings() {
	file := p.inConfig("pnpm/rc")
	if path := p.inView(file); p.has(path, jail.Private) {
		text, _ := home.ReadHostFile(p.grantable(file)) // the host need not have one
		text = toolconfig.CleanLines(text, p.passes)
		p.addCopy(settingsSet, path, fmt.Appendf(text, "store-dir=%s\n", quote.Line(p.pnpmStore())))
	}
}

// copySettings copies a file of the host's into the view, and gives the host's content, or nil.
func (p *planner) copySettings(set, named string, clean cleaner) []byte {
	if !filepath.IsAbs(named) || !exists(named) {
		return nil
	}
	if p.throughRoot(named) {
		// The file is in the root, as when the root is a dotfiles repository. Link to it, so that the policy decides.
		if path := p.inView(named); !hostpath.Within(path, p.Root) {
			p.add(jail.Grant{Path: path, Access: jail.Symlink, Content: hostpath.RealPath(named)})
		}
		return nil
	}
	return p.copyFile(set, named, p.grantable(named), clean)
}

// copyFile is copySettings for a source that the caller has checked. It does nothing if source is "".
func (p *planner) copyFile(set, named, source string, clean cleaner) []byte {
	if source == "" || isFolder(source) {
		return nil
	}
	text, err := home.ReadHostFile(source)
	var content []byte
	if err == nil {
		content, err = clean(text)
	}
	if err != nil {
		// A parser's error may quote the file, and the sandbox can read the terminal.
		p.Warn(fmt.Sprintf("%s is left out of the sandbox, as it cannot be read or parsed; "+
			"mend it, or show it as it is with --readable", quote.Single(named)))
		return nil
	}
	p.addCopy(set, p.inView(named), content)
	if !p.has(p.inView(named), jail.Private) {
		p.named = append(p.named, named)
	}
	return text
}

func unchanged(text []byte) ([]byte, error) { return text, nil }
