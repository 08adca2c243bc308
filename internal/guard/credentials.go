package guard

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/policy"
)

// credentials are the default patterns, besides the two for .env files. A project's own .npmrc is left out: it
// is usually tracked, holds settings, and npm fails without it.
var credentials = []string{
	"**/.env.*/*",
	"**/.ssh", "**/id_{rsa,dsa,ecdsa,ed25519,ecdsa_sk,ed25519_sk}", "**/.gnupg",
	"**/.aws", "**/.azure", "**/.config/gcloud", "**/.kube/config",
	"**/.docker/config.json", "**/.config/containers/auth.json", "**/.config/gh/hosts.yml",
	"**/.netrc", "**/.git-credentials", "**/.pypirc", "**/.cargo/credentials{,.toml}", "**/.gem/credentials",
	"**/.vault-token", "**/.terraform.d/credentials.tfrc.json",
}

const (
	// envFile is covered only where it is no folder. A folder of that name is usually a virtual environment.
	envFile     = "**/.env"
	envVariants = "**/.env.*"
	// envTemplates also covers the temporary and backup names that saving one takes.
	envTemplates = "**/.env{,.*}.{example,sample,template,dist}{,.*,~}"
)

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

// credentialList is the default list of credential files.
type credentialList struct {
	rules *policy.Rules
	// borders matches the dependency folders, so that a folder which moves into one is checked entry by entry. It decides nothing.
	// An exception of the rules would do the same, but would also let .ssh be listed for the sake of a node_modules in it.
	borders *policy.Rules
}

func newCredentialList(exceptions []index.Pattern) *credentialList {
	listed := append(withBeneath(mustParse(credentials...)), mustParse(envFile)[0].WithoutBeneath())
	rules := []policy.Rule{
		{Paths: listed, Except: exceptions, Deny: groups.All},
		{Paths: withBeneath(mustParse(envVariants)), Except: append(mustParse(envTemplates), exceptions...), Deny: groups.All},
	}
	borders := policy.Rule{
		Paths:     mustParse("**/{" + strings.Join(dependencyFolders, ",") + "}"),
		Whitelist: true,
		Allow:     groups.All,
	}
	return &credentialList{rules: policy.Compile(rules, policy.Allow), borders: policy.Compile([]policy.Rule{borders}, policy.Allow)}
}

func (l *credentialList) decide(c policy.Check) policy.Decision {
	d := l.rules.Decide(c)
	if d.Allowed() {
		return d
	}
	isEnvFolder := (c.Dir || c.Op == groups.Mkdir) && path.Base(c.Path) == ".env" && l.allowsFolder(path.Dir(c.Path))
	dependencies := DependencyFolder(c.Path)
	if c.IsPublic || isEnvFolder || dependencies != "" && l.allowsFolder(dependencies) {
		return allow
	}
	d.RuleID = CredentialsID
	return d
}

func (l *credentialList) allowsFolder(dir string) bool {
	return l.decide(policy.Check{Path: dir, Op: groups.Read, Dir: true}).Verdict == policy.Allow
}

// IsCredential reports whether the default list of credentials is in force, and covers a file at path.
func (p *Pipeline) IsCredential(path string) bool {
	return p.credentials != nil && p.credentials.decide(policy.Check{Path: path, Op: groups.Read}).Verdict != policy.Allow
}

// IsDefaultCredential reports whether the default list covers a file at path, whatever a policy says.
func IsDefaultCredential(path string) bool {
	return defaultList().decide(policy.Check{Path: path, Op: groups.Read}).Verdict != policy.Allow
}

var defaultList = sync.OnceValue(func() *credentialList { return newCredentialList(nil) })
