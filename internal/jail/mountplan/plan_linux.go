package mountplan

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/egress/vault"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Request holds the parts of a run that decide what the command can access.
type Request struct {
	// Root is absolute, with symlinks resolved. Dir is the command's working directory, in it.
	Root, Dir string
	Argv      []string
	// Store holds the root's private home and layers. The caller has opened it.
	Store *home.Store
	// Hidden are the session's own files, and Locked those that govern the next run.
	Hidden, Locked []string
	// Report is absolute, or "" if there is none.
	Report  string
	Jail    policy.Jail
	Network jail.NetworkMode
	// Vault is told of each secret that gets a stand-in.
	Vault *vault.Vault
	// Profile is nil unless the command is one of Profiles.
	Profile  *profile.Profile
	Profiles profile.Set
	// Warn receives what has gone wrong, and Notice what a person may want to know.
	Warn, Notice func(message string)
}

// Plan holds the grants, hidden paths, devices and environment for a jail.
type Plan struct {
	Grants  []jail.Grant
	Hide    []string
	Devices []string
	// Env is the command's environment.
	Env []string
	// Git, if not nil, is to be served at the one Served grant.
	Git *GitDirectory
	// OwnHosts are those that the user's own settings name, outside the root. GitConfig is the text of the repository's config.
	OwnHosts  guard.Hosts
	GitConfig []byte
	// Confinement describes the plan to the sandbox.
	Confinement *query.Confinement

	store *home.Store
	// folders are the private folders that are open, by their place in the store.
	folders    map[string]*home.Folder
	logins     []home.Login
	stopLogins func()
	// hostLogins are the logins that the host had at the start.
	hostLogins []string
	rootPath   string
	started    time.Time
	warn       func(message string)
}

// planner holds the working state of Make.
type planner struct {
	Request
	*Plan
	host jail.Host
	// root, own and hidden list every host path, bind mounts included, that shows the root, the session's own files, and what the user hides.
	root, own, hidden []string
	// home is $HOME and accountHome the one in /etc/passwd, as they are named.
	home, accountHome string
	// credentials are the well-known credential paths that the host has, as named and as resolved.
	credentials []string
	// sharedFolders is filled at its first use.
	sharedFolders []string
	// named are the paths by which programs will look for a grant, which may pass through symlinks.
	named []string
	// variables are the environment variables to set. ownKeys are patterns for the names of the agent's own API keys, which are not withheld.
	variables map[string]string
	ownKeys   []string
	withheld  []string
	// sitesOf has the URLs that the user's settings tie a variable to, and modelSites those that they give for all of the agent's keys.
	sitesOf    map[string][]string
	modelSites []string
	// loginVariables hold the logins of the agent's remote servers, so they are credentials whatever their names.
	loginVariables []string
	// settingsVariables are those that the agent's settings set for the agent, and bound are the secrets that have got a stand-in.
	settingsVariables map[string]string
	bound             []standin.Secret
	// gitAuthorities are the files of certificates that git's settings name.
	gitAuthorities []string
	// scripts are the programs that the agent's settings name, and linked is what symlinks among its settings lead to.
	scripts, linked []string
	copies          map[copySet]map[string][]byte
	// beforeCopies and afterCopies are jobs that change the private directories, before and after the copies are written.
	beforeCopies, afterCopies []func() error
}

// Make checks the request and brings the private home up to date. Close the plan once the jail has ended.
func Make(r Request) (*Plan, error) {
	plan := &Plan{
		Hide:       slices.Clone(r.Hidden),
		store:      r.Store,
		folders:    map[string]*home.Folder{},
		stopLogins: func() {},
		rootPath:   r.Root,
		started:    fileClock(),
		warn:       r.Warn,
	}
	p := &planner{
		Request:           r,
		Plan:              plan,
		variables:         map[string]string{},
		sitesOf:           map[string][]string{},
		settingsVariables: map[string]string{},
		copies:            map[copySet]map[string][]byte{},
	}
	// The first step to grant a path wins, so the user's own choices come before the automatic ones.
	for _, step := range []func() error{
		p.inspectHost,
		p.addUserPaths,
		p.addSystem,
		p.addHome,
		p.addGitDirectory,
		p.findRegistryVariables,
		p.addAgent,
		p.filterEnvironment,
		p.addCaches,
		p.addInstallations,
		p.addSharedAgents,
		p.addToolSettings,
		p.bindSecrets,
		p.addAuthority,
		p.addSymlinks,
		p.hideCredentials,
		p.fillPrivateFolders,
	} {
		if err := step(); err != nil {
			p.Close()
			return nil, err
		}
	}
	p.applyVariables()
	p.Confinement = p.describe()
	p.stopLogins = home.KeepLogins(p.logins, r.Warn)
	return p.Plan, nil
}

// Close copies the last change to a login back to the host, and cleans up the private directories. After it, the store may only be closed.
func (p *Plan) Close() {
	p.stopLogins()
	p.store.IfLastRun(func() {
		for _, login := range p.logins {
			login.RemoveCopy()
		}
		p.removeMountpoints()
		if err := p.store.MergeLayers(); err != nil {
			p.warn("some of what a parallel run installed will be missing in the next run: " + err.Error())
		}
	})
	for _, folder := range p.folders {
		folder.Close()
	}
}

// removeMountpoints removes this run's mountpoints from the private directories. The next run would otherwise see them as empty files and directories.
func (p *Plan) removeMountpoints() {
	for _, g := range p.Grants {
		if g.Access == jail.Private || g.Access == jail.Layered {
			continue
		}
		above, ok := p.grantAt(filepath.Dir(g.Path))
		if !ok || above.Access != jail.Private {
			continue
		}
		if folder, err := p.openFolder(above.Source); err == nil {
			folder.RemoveMountpoint(relative(above.Path, g.Path))
		}
	}
}

func (p *Plan) openFolder(source string) (*home.Folder, error) {
	if folder := p.folders[source]; folder != nil {
		return folder, nil
	}
	folder, err := p.store.OpenFolder(source)
	if err == nil {
		p.folders[source] = folder
	}
	return folder, err
}

// grantAt returns the most specific grant that holds path.
func (p *Plan) grantAt(path string) (nearest jail.Grant, ok bool) {
	for _, g := range p.Grants {
		if hostpath.Within(path, g.Path) && len(g.Path) > len(nearest.Path) {
			nearest = g
		}
	}
	return nearest, nearest.Path != ""
}

// has reports whether the most specific grant that holds path is of one of these kinds.
func (p *Plan) has(path string, kinds ...jail.Access) bool {
	g, ok := p.grantAt(path)
	return ok && slices.Contains(kinds, g.Access)
}

// showsHost reports whether the view already has the host's own path.
func (p *Plan) showsHost(path string) bool {
	g, ok := p.grantAt(path)
	return ok && g.Access.ShowsHost()
}

// add grants a path, and reports whether it could. It cannot if the path has a grant, or if its
// mountpoint would have to be made in one of the host's folders.
func (p *Plan) add(g jail.Grant) bool {
	above, ok := p.grantAt(g.Path)
	if above.Path == g.Path {
		return false
	}
	inHostFolder := ok && above.Access.ShowsHost() && above.Access != jail.Layered
	if inHostFolder && !isMountable(g.Path) {
		return false
	}
	p.Grants = append(p.Grants, g)
	return true
}
