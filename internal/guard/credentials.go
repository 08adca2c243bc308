package guard

import (
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// toolCredentials are the files and folders in which tools keep their logins. The host's tools obey them.
var toolCredentials = []string{
	"**/.ssh", "**/.gnupg", "**/.aws", "**/.azure", "**/.config/gcloud", "**/.kube/config",
	"**/.docker/config.json", "**/.config/containers/auth.json", "**/.config/gh/hosts.yml",
	"**/.netrc", "**/.git-credentials", "**/.pypirc", "**/.cargo/credentials{,.toml}", "**/.gem/credentials",
	"**/.vault-token", "**/.terraform.d/credentials.tfrc.json",
}

// projectCredentials are a project's own. They are covered only where they are no folder: one called .env is usually a virtual environment.
var projectCredentials = []string{
	"**/.env", "**/.env{.,-,_,~}*", "**/*.env{,~,.bak,.old,.orig}", "**/{#.env*#,..env*.sw?}", "**/.git/config{~,.bak,.old,.orig}",
	"**/.{envrc,envrc.*,flaskenv,dev.vars,dev.vars.*}", "**/.env.*/**/*",
	"**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}", "**/*.{key,pem,p12,pfx,p8,ppk,jks}",
	"**/*.{tfstate,tfstate.backup,tfstate.*.backup,tfvars,tfvars.json}", "**/{.npmrc,.pgpass,secrets.toml,.secrets.toml}",
}

// templates are meant to be shared. The first pattern also covers the temporary and backup names that saving one takes.
var templates = []string{
	"**/.{env,envrc,dev.vars}{,.*,-*,_*}{.,-,_}{example,sample,template,dist}{,.*,~}", "**/{,*.}{example,sample,template}.{env,tfvars}",
}

// dependencyFolders hold other people's published code, and so no secret of the user's. Build folders are not among them,
// because tools such as Next.js copy the real .env into those.
var dependencyFolders = []string{"node_modules", "bower_components", "site-packages", "dist-packages"}

// DependencyFolder gives the topmost folder of installed packages that file lies beneath, or "".
func DependencyFolder(file string) string {
	end := 0
	for name := range strings.SplitSeq(file, "/") {
		end += len(name)
		if end < len(file) && slices.Contains(dependencyFolders, name) {
			return file[:end]
		}
		end++
	}
	return ""
}

const credentialsAlternative = "ask the user to run what needs it, or to list it under forbidden_path's exceptions and run `sandboxfs trust`"

// credentialList is the default list of credential files.
type credentialList struct {
	// tools has toolCredentials, and project has projectCredentials.
	tools, project *policy.Rules
	// borders matches the dependency folders, so that a folder which moves into one is checked entry by entry. It decides nothing.
	// An exception of the rules would do the same, but would also let .ssh be listed for the sake of a node_modules in it.
	borders *policy.Rules
	// links is the result of credentialLinks. project covers those files too.
	links map[string][]string
}

func newCredentialList(exceptions []index.Pattern, links map[string][]string) *credentialList {
	tools := policy.Rule{Paths: withBeneath(mustParse(toolCredentials...)), Except: exceptions, Deny: groups.All}
	project := policy.Rule{
		Paths: withoutBeneath(mustParse(projectCredentials...)),
		// A folder that has a template's name exempts nothing in it.
		Except: append(withoutBeneath(mustParse(templates...)), exceptions...),
		Deny:   groups.All,
	}
	for file := range links {
		project.Paths = append(project.Paths, index.Literal(file))
	}
	borders := policy.Rule{
		Paths:     mustParse("**/{" + strings.Join(dependencyFolders, ",") + "}"),
		Whitelist: true,
		Allow:     groups.All,
	}
	compile := func(rule policy.Rule) *policy.Rules { return policy.Compile([]policy.Rule{rule}, policy.Allow) }
	return &credentialList{tools: compile(tools), project: compile(project), borders: compile(borders), links: links}
}

func withoutBeneath(patterns []index.Pattern) []index.Pattern {
	for i, p := range patterns {
		patterns[i] = p.WithoutBeneath()
	}
	return patterns
}

func (l *credentialList) decide(c policy.Check) policy.Decision {
	d := l.tools.Decide(c)
	if isFolder := c.Dir || c.Op == groups.Mkdir; d.Allowed() && !isFolder {
		d = l.project.Decide(c)
	}
	if d.Allowed() {
		return d
	}
	dependencies := DependencyFolder(c.Path)
	if c.IsPublic || dependencies != "" && l.allowsFolder(dependencies) {
		return allow
	}
	d.RuleID = CredentialsID
	d.Alternative = credentialsAlternative
	return d
}

func (l *credentialList) covers(file string) bool {
	return l.decide(policy.Check{Path: file, Op: groups.Read}).Verdict != policy.Allow
}

func (l *credentialList) allowsFolder(dir string) bool {
	return l.decide(policy.Check{Path: dir, Op: groups.Read, Dir: true}).Verdict == policy.Allow
}

// IsCredential reports whether the default list of credentials is in force, and covers a file at path.
func (p *Pipeline) IsCredential(path string) bool {
	return p.credentials != nil && p.credentials.covers(path)
}

// HasCredentialList reports whether the default list is in force.
func (p *Pipeline) HasCredentialList() bool { return p.credentials != nil }

// IsToolsCredential reports whether the default list covers a path as one that the host's tools obey.
func IsToolsCredential(path string) bool {
	return defaultList().tools.Decide(policy.Check{Path: path, Op: groups.Read}).Verdict != policy.Allow
}

// IsDefaultCredential reports whether the default list covers a file at path, whatever a policy says.
func IsDefaultCredential(path string) bool {
	return defaultList().covers(path)
}

var defaultList = sync.OnceValue(func() *credentialList { return newCredentialList(nil, nil) })
