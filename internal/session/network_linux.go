package session

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/egress"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/jail"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
)

// proxyAddress is where the proxy listens in the command's network namespace. No common server uses the port, and it is above the ephemeral range.
const proxyAddress = "127.0.0.1:61080"

const bypassHint = "a program seems to have tried the network directly, which egress-allowlist closes; " +
	"if that is why the command failed, have it use the proxy in $HTTPS_PROXY"

// egressProxy is the proxy of a run under egress-allowlist. Its fields are nil until the command starts, and in any other run.
type egressProxy struct {
	listener *jail.ProxyListener
	server   *egress.Proxy
}

// planNetwork adds the proxy to config if the policy has an egress allowlist. Close the result once the jail has ended.
func (s *session) planNetwork(options RunOptions, config *jail.Config) *egressProxy {
	proxy := &egressProxy{}
	if config.NoNetwork {
		return proxy
	}
	allowlistSource, _ := s.Pipeline.NetworkGuards()
	if allowlistSource == "" {
		if warning := hostNetworkWarning(s.Pipeline); warning != "" {
			s.options.Warn(warning)
		}
		return proxy
	}
	if options.Net == NetHost {
		s.options.Warn(allowlistSource + ": egress-allowlist holds despite --net host; for the host's whole network, use a policy without it")
	}
	if i := slices.IndexFunc(upstreamVariables, func(name string) bool { return os.Getenv(name) != "" }); i >= 0 {
		s.options.Warn("egress-allowlist connects to allowed hosts directly, and not through the proxy in $" + upstreamVariables[i] +
			"; if this machine needs that proxy, they cannot be reached")
	}
	config.Env = withProxyVariables(config.Env)
	config.Proxy = netip.MustParseAddrPort(proxyAddress)
	config.ServeProxy = func(listener *jail.ProxyListener) {
		proxy.listener = listener
		proxy.server = egress.Serve(listener, func(client net.Addr) egress.ConnAuthorizer {
			return egress.NewConnAuthorizer(s.enforcer, func() uint32 { return listener.Client(client) })
		})
	}
	return proxy
}

// wasBypassed reports whether a program seems to have tried to connect without the proxy.
func (p *egressProxy) wasBypassed() bool { return p.listener != nil && p.listener.Bypassed() }

func (p *egressProxy) close() {
	if p.server != nil {
		p.server.Close()
	}
}

var (
	// upstreamVariables name a proxy that the host itself may need.
	upstreamVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
	// staleVariables are removed, in upper or lower case. They would override the sandbox's variables, and name a proxy that it cannot reach.
	staleVariables = []string{
		"http_proxy", "https_proxy", "no_proxy", "all_proxy", "ftp_proxy", "grpc_proxy", "no_grpc_proxy", "pip_proxy", "cargo_http_proxy",
		"npm_config_proxy", "npm_config_http_proxy", "npm_config_https_proxy", "npm_config_noproxy", "yarn_http_proxy", "yarn_https_proxy",
	}
)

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
		return flowSource + ": information-flow does not close the network after a labelled read; for that, use run with egress_allowlist or --net none"
	}
	return ""
}

// hasHostNetwork reports whether the agent can connect without the proxy. Under mount, it is assumed that it can.
func (s *session) hasHostNetwork() bool {
	if s.live.Mountpoint != "" {
		return true
	}
	allowlistSource, _ := s.Pipeline.NetworkGuards()
	return allowlistSource == "" && !s.noNetwork
}

// checkNetworkReload refuses a reload that would add an egress allowlist to a session that cannot enforce one.
func (s *session) checkNetworkReload(next *guard.Pipeline) error {
	oldSource, _ := s.Pipeline.NetworkGuards()
	newSource, _ := next.NetworkGuards()
	if newSource != "" && oldSource == "" && s.hasHostNetwork() {
		return errors.New(newSource + ": egress-allowlist cannot be added to a session that has the host's network; start a new one with 'sandboxfs run'")
	}
	return nil
}
