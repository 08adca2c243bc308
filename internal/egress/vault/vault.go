// Package vault keeps the secrets that a sandbox has stand-ins for, and puts each into the requests to its own hosts.
//
// A secret goes only into a request's header, and only to a host that has proved its name with TLS. The exceptions are a host
// on this machine's loopback, and one for which the user's own settings give an http:// URL. Replies are searched for the
// secret, but a host that sends it back in another encoding reveals it.
package vault

import (
	"crypto/x509"
	"slices"
	"strings"
	"sync"

	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/standin"
)

// maxSecrets bounds the work on each reply.
const maxSecrets = 256

// Vault holds one session's bound secrets. It is safe for concurrent use.
type Vault struct {
	bindings Bindings
	// authority and roots are set by Certify, before the first connection. Without them, no TLS is opened.
	authority *authority
	roots     func() *x509.CertPool

	mu      sync.Mutex // guards secrets
	secrets []secret
}

type secret struct {
	standIn, value string
	hosts          guard.Hosts
	// plainHosts are those of hosts that the user reaches without TLS.
	plainHosts guard.Hosts
}

// New returns a vault with no secrets.
func New(bindings Bindings) *Vault { return &Vault{bindings: bindings} }

// ChoiceFor says what the user has chosen for a variable or a key.
func (v *Vault) ChoiceFor(name string) standin.Choice {
	binding, found := v.bindings[name]
	switch {
	case !found:
		return standin.Unbound
	case binding.IsShown:
		return standin.Shown
	}
	return standin.Bound
}

// Add binds a secret to its own sites, and to the hosts that the user has given for its name.
// It replaces an earlier secret with the same stand-in.
func (v *Vault) Add(s standin.Secret) {
	added := secret{standIn: s.StandIn, value: s.Value, hosts: slices.Clone(v.bindings[s.Name].Hosts)}
	for _, site := range s.Sites {
		added.hosts.AddSite(site)
		if strings.HasPrefix(strings.ToLower(site), "http://") {
			added.plainHosts.AddSite(site)
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.secrets = slices.DeleteFunc(v.secrets, func(other secret) bool { return other.standIn == s.StandIn })
	if added.hosts != nil && added.value != "" && len(v.secrets) < maxSecrets {
		v.secrets = append(v.secrets, added)
	}
}

// NamedHosts gives the hosts of the user's bindings.
func (v *Vault) NamedHosts() guard.Hosts { return v.bindings.Hosts() }

// IsInUse reports whether a secret is bound, or will be once the sandbox reads its file.
func (v *Vault) IsInUse() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.secrets != nil || v.NamedHosts() != nil
}

// Peer is the far end of a connection.
type Peer struct {
	// Names are the ways in which the client may have named it. There is at least one, and all have the same port.
	Names      []guard.Destination
	IsLoopback bool
}

// MayBeFor reports whether a connection may be one for a bound host.
func (v *Vault) MayBeFor(peer Peer) bool {
	return slices.ContainsFunc(peer.Names, func(to guard.Destination) bool { return v.boundTo(to) != nil })
}

func (v *Vault) boundTo(to guard.Destination) (bound []secret) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.secrets {
		if s.hosts.HasRequested(to) {
			bound = append(bound, s)
		}
	}
	return bound
}

// plainlyBoundTo gives the secrets that may be sent to a peer without TLS, in a request for the host to.
func (v *Vault) plainlyBoundTo(peer Peer, to guard.Destination) []secret {
	if !slices.ContainsFunc(peer.Names, func(name guard.Destination) bool { return name.String() == to.String() }) {
		return nil
	}
	return slices.DeleteFunc(v.boundTo(to), func(s secret) bool { return !peer.IsLoopback && !s.plainHosts.HasRequested(to) })
}
