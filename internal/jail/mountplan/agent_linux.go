package mountplan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/conversation"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/hook"
	"github.com/sandboxfs/sandboxfs/internal/jail"
)

// agentFolder plans one of the agent's own directories, such as ~/.claude.
type agentFolder struct {
	*planner
	profile.Folder
	// named is the folder as the agent finds it on the host, and path is its place in the view.
	named, path string
	private     *home.Folder
}

// addAgent gives the agent its private directories. They are stored apart from the private home, so that no other command sees the agent's login.
func (p *planner) addAgent() error {
	if p.Profile == nil {
		return nil
	}
	p.ownKeys = slices.Clone(p.Profile.Keys)
	for variable := range p.Profile.KeysIf {
		p.allowKeysEnabledBy(variable, os.Getenv(variable))
	}
	for i, folder := range p.Profile.Folders {
		f, err := p.addAgentFolder(folder)
		if err != nil {
			return err
		}
		if f != nil && i == 0 && p.Profile.Hook != "" {
			p.afterCopies = append(p.afterCopies, f.enableHook)
		}
	}
	return nil
}

// addAgentFolder grants a private directory in place of one of the agent's, and plans what to copy into it.
// It warns and returns nil if the policy or the user's jail settings govern that path.
func (p *planner) addAgentFolder(folder profile.Folder) (*agentFolder, error) {
	named, isMoved := folder.Locate(p.home)
	f := &agentFolder{planner: p, Folder: folder, named: named, path: p.inView(named)}
	// People move the folder to keep a second account, whose login and settings must not mix with the first's.
	identity := folder.Default()
	if isMoved && filepath.Clean(named) != expandPath(identity, "", p.home) {
		identity = named
	}
	source := p.Store.AgentFolder(p.Profile.Name, identity)
	isGoverned := !filepath.IsAbs(named) || p.throughRoot(named) || p.isUserGranted(hostpath.RealPath(named)) || jail.Reserved(f.path)
	if isGoverned || !p.add(jail.Grant{Path: f.path, Access: jail.Private, Source: source}) {
		p.Warn(fmt.Sprintf("the %s profile does not cover %s, which the policy or your jail settings govern", p.Profile.Name, quote.Single(named)))
		return nil, nil
	}
	private, err := p.openFolder(source)
	if err != nil {
		return nil, fmt.Errorf("cannot prepare %s's folder: %w; 'sandboxfs home --reset' starts afresh", p.Profile.Name, err)
	}
	f.private = private
	p.named = append(p.named, named)
	for variable, name := range folder.Env {
		p.variables[variable] = filepath.Join(named, name)
	}
	if folder.Default() == p.Profile.Folders[0].Default() {
		p.beforeCopies = append(p.beforeCopies, f.migrateLayers)
	}
	if hostpath.WithinAny(named, p.hidden) || hostpath.WithinAny(hostpath.RealPath(named), p.hidden) {
		return f, nil
	}
	f.addSettings(isMoved)
	f.addLogins()
	if folder.Conversations != "" {
		p.afterCopies = append(p.afterCopies, f.importConversations)
	}
	return f, nil
}

// addSettings brings in the host's settings. Those that normally lie in the home are in the agent's directory if isMoved is set.
func (f *agentFolder) addSettings(isMoved bool) {
	for _, pattern := range f.Settings {
		matches, _ := filepath.Glob(filepath.Join(escapeGlob(f.named), pattern)) // the profile's patterns were checked
		for _, named := range matches {
			if strings.HasSuffix(pattern, "/") {
				f.addSettingsFolder(named)
			} else if !slices.Contains(f.Login, relative(f.named, named)) {
				f.addSettingsFile(named, relative(f.named, named))
			}
		}
	}
	dir := f.home
	if isMoved {
		dir = f.named
	}
	for _, name := range f.HomeSettings {
		f.addSettingsFile(filepath.Join(dir, name), name)
	}
}

// addSettingsFile copies the host's file to name in the private folder.
func (f *agentFolder) addSettingsFile(named, name string) {
	path := filepath.Join(f.path, name)
	if exists(named) && f.throughRoot(named) {
		// The file is in the root, as when the root is a dotfiles repository. Link to it, so that the policy decides.
		f.add(jail.Grant{Path: path, Access: jail.Symlink, Content: hostpath.RealPath(named)})
		return
	}
	source := f.grantable(named)
	if source == "" || isFolder(source) {
		return
	}
	text, err := home.ReadHostFile(source)
	if err == nil {
		text, err = f.readSettings(name, text)
	}
	if err != nil {
		f.Warn(fmt.Sprintf("%s is left out of the sandbox: %v; mend it, or show it as it is with --readable", quote.Single(named), err))
		return
	}
	f.addCopy(settingsSet, path, text)
}

// addSettingsFolder shows a settings directory, such as skills, through an overlay. It may be too large to copy.
func (f *agentFolder) addSettingsFolder(named string) {
	path := filepath.Join(f.path, relative(f.named, named))
	if isFolder(named) && f.throughRoot(named) {
		f.add(jail.Grant{Path: path, Access: jail.Symlink, Content: hostpath.RealPath(named)})
		return
	}
	source := f.grantable(named)
	if source == "" || !isFolder(source) || f.isSharedFolder(source) {
		return
	}
	g := f.layered(path, f.Profile.Name+":"+path)
	g.Source = source
	f.add(g)
	// People link single skills and commands to their dotfiles.
	entries, _ := os.ReadDir(source)
	for _, entry := range entries {
		if target := linkTarget(filepath.Join(source, entry.Name())); target != "" {
			f.linked = append(f.linked, target)
		}
	}
}

// addLogins lists the login files to keep in sync with the host's. It skips any that an agent could redirect, or that the user has hidden or granted.
func (f *agentFolder) addLogins() {
	for _, name := range f.Login {
		named := filepath.Join(f.named, name)
		path := hostpath.RealPath(named)
		if f.isRedirectable(named) || f.offLimits(path) || f.isUserGranted(path) {
			continue
		}
		f.logins = append(f.logins, home.Login{Folder: f.private, Name: name, Host: named, Check: loginCheck(f.LoginRefuses)})
		if exists(named) {
			f.hostLogins = append(f.hostLogins, named)
		}
	}
}

func (f *agentFolder) importConversations() error {
	err := conversation.Import(conversation.Source{
		Format:  f.Conversations,
		Root:    f.Root,
		Host:    hostpath.RealPath(f.named),
		Private: f.private.Root,
		Records: filepath.Join(f.private.Records, "conversations"),
	})
	if err != nil {
		return fmt.Errorf("some of %s's conversations from outside cannot be resumed inside: %w", f.Profile.Name, err)
	}
	return nil
}

func (f *agentFolder) enableHook() error {
	harness, err := hook.Find(f.Profile.Hook)
	if err == nil {
		err = harness.Enable(f.private.Root, f.path)
	}
	if err != nil {
		return fmt.Errorf("the hook is off, so %s's own tools will not be told the reason for a refusal: %w", f.Profile.Name, err)
	}
	return nil
}
