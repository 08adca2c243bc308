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

// proxyAddress is free in any new network. Its port is no usual server's, and above those that the kernel hands out.
const proxyAddress = "127.0.0.1:61080"

const bypassHint = "a program seems to have tried the network directly, which egress-allowlist closes; " +
	"if that is why the command failed, have it use the proxy in $HTTPS_PROXY"

// wayOut is the proxy of a run under egress-allowlist. It is empty until the command starts, and in any other run.
type wayOut struct {
	outlet *jail.ProxyListener
	proxy  *egress.Proxy
}

// planNetwork adds the proxy to config if the policy calls for it. Close the result once the jail has ended.
func (s *session) planNetwork(options RunOptions, config *jail.Config) *wayOut {
	way := &wayOut{}
	allowlist, _ := s.pipeline.NetworkGuards()
	if config.NoNetwork {
		return way
	} else if allowlist == "" {
		if warning := openNetworkWarning(s.pipeline); warning != "" {
			s.options.Warn(warning)
		}
		return way
	}
	if options.Net == "host" {
		s.options.Warn(allowlist + ": egress-allowlist holds despite --net host; for the host's whole network, use a policy without it")
	}
	if i := slices.IndexFunc(upstreamVariables, func(name string) bool { return os.Getenv(name) != "" }); i >= 0 {
		s.options.Warn("egress-allowlist connects to allowed hosts directly, and not through the proxy in $" + upstreamVariables[i] +
			"; if this machine needs that proxy, they cannot be reached")
	}
	config.Env, config.Proxy = throughProxy(config.Env), netip.MustParseAddrPort(proxyAddress)
	config.ServeProxy = func(outlet *jail.ProxyListener) {
		way.outlet, way.proxy = outlet, egress.Serve(outlet, func(client net.Addr) egress.ConnAuthorizer {
			return egress.NewConnAuthorizer(s.enforcer, func() uint32 { return outlet.Client(client) })
		})
	}
	return way
}

func (w *wayOut) bypassed() bool { return w.outlet != nil && w.outlet.Bypassed() }

func (w *wayOut) close() {
	if w.proxy != nil {
		w.proxy.Close()
	}
}

var (
	upstreamVariables = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
	// staleVariables would outrank the sandbox's own, and lead to a proxy that is out of reach. They count in any case.
	staleVariables = []string{
		"http_proxy", "https_proxy", "no_proxy", "all_proxy", "ftp_proxy", "grpc_proxy", "no_grpc_proxy", "pip_proxy", "cargo_http_proxy",
		"npm_config_proxy", "npm_config_http_proxy", "npm_config_https_proxy", "npm_config_noproxy", "yarn_http_proxy", "yarn_https_proxy",
	}
)

func throughProxy(env []string) []string {
	const url, direct = "http://" + proxyAddress, "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8"
	env = slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(staleVariables, strings.ToLower(name))
	})
	env = append(env, "HTTP_PROXY="+url, "http_proxy="+url, "HTTPS_PROXY="+url, "https_proxy="+url, "NO_PROXY="+direct, "no_proxy="+direct)
	return mountplan.SetVariable(env, "NODE_USE_ENV_PROXY", "1")
}

// openNetworkWarning says what a pipeline cannot do where the agent has the host's network, or is "".
func openNetworkWarning(pipeline *guard.Pipeline) string {
	switch egress, flow := pipeline.NetworkGuards(); {
	case egress != "":
		return egress + ": mount cannot enforce egress-allowlist, so no connection is judged; use run, or restrict the agent's network yourself"
	case flow != "":
		return flow + ": information-flow does not close the network after a labelled read; for that, use run with egress_allowlist or --net none"
	}
	return ""
}

func (s *session) hasHostNetwork() bool {
	egress, _ := s.pipeline.NetworkGuards()
	return s.live.Mountpoint != "" || egress == "" && !s.noNetwork
}

// checkNetwork refuses a reload that would bring in a guard which this session cannot enforce.
func (s *session) checkNetwork(next *guard.Pipeline) error {
	atStart, _ := s.pipeline.NetworkGuards()
	if egress, _ := next.NetworkGuards(); egress != "" && atStart == "" && s.hasHostNetwork() {
		return errors.New(egress + ": egress-allowlist cannot be added to a session that has the host's network; start a new one with 'sandboxfs run'")
	}
	return nil
}
