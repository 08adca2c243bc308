// Package client is the back end of the commands that ask about a policy: inspect, grep, glob, why and hook.
// Inside a sandbox the live session answers. Outside, the client loads the policy and answers by itself.
package client

import (
	"cmp"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/inspect"
	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/session/sandbox"
)

// Client answers requests about one root.
type Client struct {
	hostpath.Place
	// Exactly one of live and local is set.
	live  *query.Client
	local *sandbox.Sandbox
}

// Open connects to the live session that this process is in.
// If there is none, or spec names a policy, a scope or another root, it loads the policy instead.
func Open(spec sandbox.PolicySpec, warn func(string)) (*Client, error) {
	if spec.Policy == "" && spec.Scope == nil {
		if live := query.ConnectToRoot(spec.Root); live != nil {
			return forSession(live), nil
		}
	}
	local, err := sandbox.Open(spec, sandbox.Options{Warn: warn})
	if err != nil {
		return nil, err
	}
	return &Client{Place: hostpath.PlaceIn(local.Root), local: local}, nil
}

func forSession(live *query.Client) *Client {
	return &Client{Place: hostpath.PlaceIn(live.Root()), live: live}
}

// PatternsStart is the folder from which the patterns of --policy start. Without that flag, it is the root.
func (c *Client) PatternsStart() string {
	if c.local == nil || c.local.FlagFile() == "" {
		return c.Root
	}
	return filepath.Join(c.Root, c.local.Policies[len(c.local.Policies)-1].Start)
}

// Close closes the root, if Open opened it.
func (c *Client) Close() {
	if c.local != nil {
		c.local.Close()
	}
}

// Ask answers r for paths, which are absolute or relative to c.Dir.
func (c *Client) Ask(r query.Request, paths ...string) (query.Reply, error) {
	for _, path := range paths {
		name, err := c.FromRoot(path)
		if err != nil {
			return query.Reply{}, err
		}
		r.Paths = append(r.Paths, quote.Text(name))
	}
	if c.live != nil {
		return c.live.Ask(r)
	}
	return query.Answer(c.local.View(), nil, r)
}

// TryCall decides a harness's tool call under spec's policy. It uses no live session, and records nothing.
func TryCall(spec sandbox.PolicySpec, warn func(string), r query.Request) (query.Reply, error) {
	s, err := sandbox.Open(spec, sandbox.Options{Warn: warn})
	if err != nil {
		return query.Reply{}, err
	}
	defer s.Close()
	r.Root = quote.Text(s.Root)
	r.Dir = cmp.Or(r.Dir, quote.Text(hostpath.PlaceIn(s.Root).Dir))
	return query.AnswerCall(r, func(call *inspect.Call) (audit.Record, error) {
		return s.View().DecideCall(call), nil
	})
}
