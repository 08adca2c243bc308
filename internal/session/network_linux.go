package session

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/sandboxfs/sandboxfs/internal/egress"
	"github.com/sandboxfs/sandboxfs/internal/egress/direct"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/session/trust"
	"github.com/sandboxfs/sandboxfs/policy"
)

// proxyAddress is where the proxy listens in the command's network namespace. No common server uses the port, and it is above the ephemeral range.
const proxyAddress = "127.0.0.1:61080"

// drainTimeout is how long an upload may go on once the command has ended.
const drainTimeout = 15 * time.Second

// chooseNetwork sets s.network from the value of --net and from the jail keys.
func (s *session) chooseNetwork(flag string, settings policy.Jail) {
	allowlistSource, _ := s.Pipeline.NetworkGuards()
	wantsHosts := flag == NetHost || settings.HostNetwork
	switch {
	case flag == NetNone || flag == "" && settings.NoNetwork:
		s.network = jail.NoNetwork
	case wantsHosts && allowlistSource == "":
		s.network = jail.HostNetwork
		if warning := hostNetworkWarning(s.Pipeline); warning != "" {
			s.options.Warn(warning)
		}
		if s.vault.IsInUse() {
			s.options.Warn("with the host's network, a secret that is bound to hosts stays a stand-in")
		}
	default:
		s.network = jail.OwnNetwork
		if flag == NetHost {
			s.options.Warn(allowlistSource + ": egress-allowlist holds despite --net host; for the host's whole network, use a policy without it")
		}
	}
}

// ownNetwork serves a command's own network.
type ownNetwork struct {
	*session
	hostsProxy *httpproxy.Config
	// tunErr says why the command cannot have a tun device, or is nil.
	tunErr error
	ports  direct.Ports
	// gateway is nil until the jail has made the network.
	gateway *egress.Gateway
	// direct is nil if the network could not be served.
	direct *direct.Network
}

// planNetwork adds the network to config. Call the result once the jail has ended.
func (s *session) planNetwork(plan *mountplan.Plan, config *jail.Config) (stop func()) {
	config.Network = s.network
	if s.network != jail.OwnNetwork {
		return func() {}
	}
	ownHosts := slices.Concat(plan.OwnHosts, s.vault.NamedHosts())
	for _, remote := range trust.OwnRemotes(plan.GitConfig) {
		ownHosts.AddSite(remote)
	}
	s.GuardState.OwnHosts = ownHosts

	n := &ownNetwork{session: s, hostsProxy: hostsProxy()}
	n.ports.Reserved = ownHosts.LoopbackPorts()
	n.ports.Warn = s.options.Warn
	n.tunErr = jail.CheckTun()
	// Through the proxy, a host is judged by the very name that was asked for, and a refusal is an answer that has its reason.
	allowlistSource, _ := s.Pipeline.NetworkGuards()
	if n.tunErr != nil || allowlistSource != "" || n.hostsProxy.HTTPProxy+n.hostsProxy.HTTPSProxy != "" {
		n.ports.Proxy = netip.MustParseAddrPort(proxyAddress)
		config.Env = withProxyVariables(config.Env)
	}
	config.ServeNetwork = n.serve
	return func() {
		if n.gateway == nil {
			return
		}
		if n.direct != nil && !n.gateway.Drain(drainTimeout, n.direct.HasBacklog) {
			s.options.Warn("a host had not taken all that the command sent it, so that connection was reset")
		}
		n.gateway.Close()
	}
}

func (n *ownNetwork) serve(inside *jail.Network) error {
	n.gateway = egress.New(egress.Options{
		Enforcer:   n.enforcer,
		Vault:      n.vault,
		FindClient: inside.Client,
		HostsProxy: n.hostsProxy.ProxyFunc(),
		LeadsBack:  n.ports.Has,
	})
	var tun *os.File
	if n.tunErr != nil && !n.options.Quiet {
		n.options.Warn(fmt.Sprintf("only programs that use $HTTPS_PROXY can reach other machines (%v); 'sandboxfs doctor' says more", n.tunErr))
	}
	if n.tunErr == nil {
		var err error
		tun, err = inside.Tun()
		if err != nil {
			return fmt.Errorf("cannot make the sandbox's network interface (%w): use the host's network with --net host, or none with --net none", err)
		}
	}
	n.direct = direct.Serve(inside, tun, n.gateway, &n.ports)
	inside.Watcher = n.direct
	if !n.ports.Proxy.IsValid() {
		return nil
	}
	listener, err := inside.Listen(n.ports.Proxy)
	if err != nil {
		return fmt.Errorf("cannot listen for the proxy in the sandbox: %w", err)
	}
	n.gateway.ServeProxy(listener)
	return nil
}

// hostsProxy gives the proxy that the host itself needs.
func hostsProxy() *httpproxy.Config {
	config := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	config.HTTPProxy = cmp.Or(config.HTTPProxy, all)
	config.HTTPSProxy = cmp.Or(config.HTTPSProxy, all)
	return config
}

// staleVariables are removed, in upper or lower case. They would override the sandbox's variables, and name a proxy that it cannot reach.
var staleVariables = []string{
	"http_proxy", "https_proxy", "no_proxy", "all_proxy", "ftp_proxy", "grpc_proxy", "no_grpc_proxy", "pip_proxy", "cargo_http_proxy",
	"npm_config_proxy", "npm_config_http_proxy", "npm_config_https_proxy", "npm_config_noproxy", "yarn_http_proxy", "yarn_https_proxy",
}

// withProxyVariables replaces the host's proxy variables in env with the sandbox's.
func withProxyVariables(env []string) []string {
	const url = "http://" + proxyAddress
	const direct = "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8"
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(staleVariables, strings.ToLower(name))
	})
	env = append(env, "HTTP_PROXY="+url, "http_proxy="+url, "HTTPS_PROXY="+url, "https_proxy="+url, "NO_PROXY="+direct, "no_proxy="+direct)
	return mountplan.SetVariable(env, "NODE_USE_ENV_PROXY", "1")
}

// hostNetworkWarning says what pipeline cannot enforce if the agent has the host's network. It returns "" if there is nothing.
func hostNetworkWarning(pipeline *guard.Pipeline) string {
	allowlistSource, flowSource := pipeline.NetworkGuards()
	switch {
	case allowlistSource != "":
		return allowlistSource + ": mount cannot enforce egress-allowlist, so no connection is judged; use run, or restrict the agent's network yourself"
	case flowSource != "":
		return flowSource + ": information-flow does not close the network after a labelled read; for that, use run without --net host"
	}
	return ""
}

// hasHostNetwork reports whether the agent can connect without being judged. Under mount, it is assumed that it can.
func (s *session) hasHostNetwork() bool { return s.network == jail.HostNetwork }

// checkNetworkReload refuses a reload that would add an egress allowlist to a session that cannot enforce one.
func (s *session) checkNetworkReload(next *guard.Pipeline) error {
	oldSource, _ := s.Pipeline.NetworkGuards()
	newSource, _ := next.NetworkGuards()
	if newSource != "" && oldSource == "" && s.hasHostNetwork() {
		return errors.New(newSource + ": egress-allowlist cannot be added to a session that has the host's network; start a new one with 'sandboxfs run'")
	}
	return nil
}
