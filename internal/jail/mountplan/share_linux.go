package mountplan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/policy"
)

// gpgconfTimeout is the timeout for one run of gpgconf.
const gpgconfTimeout = 20 * time.Second

// addSharedAgents gives the command the sockets of the agents that the user shares, and the public
// files that go with them. The private keys stay outside.
func (p *planner) addSharedAgents() error {
	for _, agent := range []struct {
		name  string
		share func() error
	}{{policy.SSHAgent, p.shareSSHAgent}, {policy.GPGAgent, p.shareGPGAgent}} {
		if !slices.Contains(p.Jail.Share, agent.name) {
			continue
		}
		// Only warn: the same settings serve login sessions with and without an agent.
		if err := agent.share(); err != nil {
			p.Warn(fmt.Sprintf("%s is not shared: %v", agent.name, err))
		}
	}
	return nil
}

func (p *planner) shareSSHAgent() error {
	const place = "/run/sandboxfs/ssh-agent"
	if err := p.addSocket(os.Getenv("SSH_AUTH_SOCK"), place); err != nil {
		return fmt.Errorf(`SSH_AUTH_SOCK %w; start one with 'eval "$(ssh-agent)"; ssh-add'`, err)
	}
	p.variables["SSH_AUTH_SOCK"] = place
	for _, home := range slices.Compact([]string{p.home, p.accountHome}) {
		dir := filepath.Join(home, ".ssh")
		publicKeys, _ := filepath.Glob(filepath.Join(escapeGlob(dir), "*.pub"))
		for _, file := range append(publicKeys, filepath.Join(dir, "known_hosts"), filepath.Join(dir, "allowed_signers")) {
			p.copyPublic(policy.SSHAgent, file, withoutCredential)
		}
		p.copyOwnSSHConfig(filepath.Join(dir, "config"), dir, 0)
	}
	return nil
}

func (p *planner) copyOwnSSHConfig(file, dir string, depth int) {
	text := p.copyPublic(policy.SSHAgent, file, cleanSSHConfig)
	for _, included := range sshIncludes(text, dir, p.accountHome) {
		if depth < maxIncludeDepth {
			p.copyOwnSSHConfig(included, dir, depth+1)
		}
	}
}

// cleanSSHConfig drops comments and credentials, and IdentityAgent, which would name a socket that is absent.
func cleanSSHConfig(text []byte) (clean []byte, _ error) {
	for line := range strings.Lines(string(text)) {
		trimmed := strings.ToLower(strings.TrimSpace(line))
		if !strings.HasPrefix(trimmed, "#") && !strings.HasPrefix(trimmed, "identityagent") && !secrets.HoldsCredential(line) {
			clean = append(clean, line...)
		}
	}
	return clean, nil
}

// copyPublic copies a public file out of a directory of credentials, such as ~/.ssh, which grantable would refuse.
func (p *planner) copyPublic(set, named string, clean cleaner) []byte {
	if !exists(named) || p.isRedirectable(named) || hostpath.WithinAny(hostpath.RealPath(named), p.hidden) {
		return nil
	}
	return p.copyFile(set, named, hostpath.RealPath(named), clean)
}

// shareGPGAgent puts the agent's restricted socket, which signs but exports no key, where gpg looks for the usual one.
func (p *planner) shareGPGAgent() error {
	if _, err := p.gpgconf("--launch", "gpg-agent"); err != nil {
		return err
	}
	listing, err := p.gpgconf("--list-dirs")
	if err != nil {
		return err
	}
	places := map[string]string{}
	for line := range strings.Lines(listing) {
		name, escaped, _ := strings.Cut(strings.TrimSpace(line), ":")
		places[name], _ = url.PathUnescape(escaped) // a path that is left empty is reported below
	}
	p.addPrivateFolder(places["homedir"])
	if err := p.addSocket(places["agent-extra-socket"], p.inView(places["agent-socket"])); err != nil {
		return fmt.Errorf("its extra socket %w; check extra-socket in gpg-agent.conf", err)
	}
	for _, name := range []string{"pubring.kbx", "pubring.gpg", "trustdb.gpg", "gpg.conf", "common.conf", "public-keys.d/pubring.db"} {
		p.copyPublic(policy.GPGAgent, filepath.Join(places["homedir"], name), unchanged)
	}
	return nil
}

// gpgconf runs gpgconf on the host, unconfined. So it refuses a gpgconf that an agent could replace, in the root or in a writable path.
func (p *planner) gpgconf(args ...string) (string, error) {
	program := p.findCommand("gpgconf")
	if program == "" || p.isRedirectable(program) || p.has(hostpath.RealPath(program), jail.Writable) {
		return "", errors.New("gpgconf is not on PATH, or is one that the command could change; install GnuPG")
	}
	ctx, cancel := context.WithTimeout(context.Background(), gpgconfTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("'gpgconf %s' failed (%w); run it to see why", strings.Join(args, " "), err)
	}
	return string(output), nil
}

// addSocket shows the host's socket named at place in the view.
func (p *planner) addSocket(named, place string) error {
	info, err := os.Stat(named)
	if err != nil || info.Mode().Type() != fs.ModeSocket || !filepath.IsAbs(named) || p.isRedirectable(named) {
		return errors.New("names no socket outside the root")
	}
	p.add(jail.Grant{Path: place, Access: jail.Readable, Source: hostpath.RealPath(named)})
	return nil
}

// escapeGlob makes a path into a pattern that matches only it.
func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(path)
}
