package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/session/control"
	"github.com/sandboxfs/sandboxfs/policy"
)

// reload reads the policy again, and returns once the kernel's caches agree with it. After an error, the old policy is still in force.
func (s *session) reload() (control.Reply, error) {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	if s.mountCoversPolicy() {
		return control.Reply{}, errors.New("the mount covers its own policy, so nobody can have changed that; to reload, mount with a --policy that lies outside")
	}
	backingPath := s.Root
	if s.mountCovers(s.Root) {
		backingPath = s.Tree.Path()
	}
	loaded, err := s.Compile(backingPath)
	if err != nil {
		return reloadFailed(err)
	}
	if err := checkNothingIsLost(s.inForce, loaded); err != nil {
		return reloadFailed(err)
	}
	pipeline := loaded.Pipeline
	historySettings, err := s.historySettings(loaded.Policies)
	if err != nil {
		return reloadFailed(err)
	}
	if err := s.checkNetworkReload(pipeline); err != nil {
		return reloadFailed(err)
	}
	if err := s.reloadGit(pipeline); err != nil {
		return reloadFailed(err)
	}
	s.server.Reload(func() {
		s.enforceOptions.History.Use(historySettings)
		s.enforcer.SetPolicy(pipeline)
		s.log.SetPolicy(loaded.Hash)
	})
	if err := s.live.SetPolicy(loaded.Hash); err != nil {
		s.options.Warn("status will go on showing the old policy: " + err.Error())
	}

	reply := control.Reply{Policy: loaded.Hash, HandlesNowDenied: s.backend.HandlesNowDenied()}
	reply.Changes = changesBetween(s.inForce, loaded)
	s.inForce = loaded
	reply.Notes = s.heldPolicyNotes(loaded.Files)
	for _, note := range pipeline.Notes() {
		reply.Notes = append(reply.Notes, quote.Text(note))
	}
	if warning := hostNetworkWarning(pipeline); warning != "" && s.hasHostNetwork() {
		reply.Notes = append(reply.Notes, quote.Text(warning))
	}
	return reply, nil
}

// heldPolicyNotes names each policy file that the sandbox has changed, since a reload reads only the host's version.
func (s *session) heldPolicyNotes(files []string) (notes []quote.Text) {
	for _, held := range s.pendingHolds() {
		path := string(held.Path)
		if path == policy.RootFile || slices.Contains(files, filepath.Join(s.Root, path)) {
			note := "a change to " + quote.Single(path) + " is held, and was not read; see it with sandboxfs diff, then run sandboxfs accept and reload again"
			notes = append(notes, quote.Text(note))
		}
	}
	return notes
}

func reloadFailed(cause error) (control.Reply, error) {
	return control.Reply{}, fmt.Errorf("the old policy stays in force: %w", cause)
}

// mountCovers reports whether the session's mountpoint is path or one of its ancestors. Under run there is no mountpoint on the host.
func (s *session) mountCovers(path string) bool {
	return s.live.Mountpoint != "" && contains(string(s.live.Mountpoint), path)
}

// mountCoversPolicy reports whether the session's own mount is in the way of a file that a reload would read.
func (s *session) mountCoversPolicy() bool {
	if s.options.Policy == "" && s.mountCovers(s.Root) {
		return true // the policy is the root's own file
	}
	return slices.ContainsFunc(s.Files, func(file string) bool {
		fromProject := s.Policies[0].FromProject && slices.Contains(s.Policies[0].Files, file) // it is read from beneath the mount
		return !fromProject && s.mountCovers(hostpath.Canonical(filepath.Dir(file)))
	})
}
