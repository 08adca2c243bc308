package session

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/timeline"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
)

// obey carries out an order from the operator's socket.
func (s *session) obey(request control.Request) (control.Reply, error) {
	switch request.Op {
	case control.Reload:
		return s.reload()
	case control.Checkpoint:
		made, err := s.enforcer.Checkpoint(timeline.Checkpoint{Name: string(request.Name), By: timeline.ByPerson})
		return control.Reply{Checkpoint: made}, err
	case control.Locate:
		return control.Reply{Backing: strings.Replace(s.tree.Path(), "self", strconv.Itoa(os.Getpid()), 1)}, nil
	}
	return control.Reply{}, fmt.Errorf("this session cannot %q; it may be of an older version", request.Op)
}

// reload reads the policy again, and returns once the kernel's caches agree with it.
func (s *session) reload() (reply control.Reply, err error) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	backing, point := s.Root, string(s.live.Mountpoint)
	if point != "" && contains(point, s.Root) {
		backing = s.tree.Path()
	}
	covered := func(file string) bool { return point != "" && contains(point, absolute(filepath.Dir(file))) }
	if backing != s.Root && s.options.Policy == "" || slices.ContainsFunc(s.Policy.Files, covered) {
		return reply, errors.New("the mount covers its own policy, so nobody can have changed that; to reload, mount with a --policy that lies outside")
	}
	loaded, pipeline, err := s.compile(s.options.PolicySpec, backing)
	var keeping history.Settings
	if err == nil {
		keeping, err = s.historySettings(loaded)
	}
	if err == nil {
		err = s.checkNetwork(pipeline)
	}
	if err == nil {
		err = s.rejudgeGit(pipeline)
	}
	if err != nil {
		return reply, fmt.Errorf("the old policy stays in force: %w", err)
	}
	s.server.Reload(func() {
		s.enforcing.History.Use(keeping)
		s.enforcer.SetPolicy(pipeline)
		s.log.SetPolicy(loaded.Hash)
	})
	if err := s.live.SetPolicy(loaded.Hash); err != nil {
		s.options.Warn("status will go on showing the old policy: " + err.Error())
	}
	reply = control.Reply{Policy: loaded.Hash, HandlesNowDenied: s.backend.HandlesNowDenied()}
	for _, note := range pipeline.Notes() {
		reply.Notes = append(reply.Notes, quote.Text(note))
	}
	if warning := openNetworkWarning(pipeline); warning != "" && s.hasHostNetwork() {
		reply.Notes = append(reply.Notes, quote.Text(warning))
	}
	return reply, nil
}
