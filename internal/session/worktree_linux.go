package session

import (
	"errors"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/fusefs"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// gitMount is the second mount of a run in a linked worktree. It serves the worktree's git directory, which lies outside the root.
type gitMount struct {
	*mountplan.GitDirectory
	backing  *tree.Tree
	enforcer *enforce.Enforcer
	history  *history.Recorder
	held     *heldChanges
	server   *fusefs.Server
}

// serveGit serves a linked worktree's git directory on device. It owns device, even if it fails. The caller holds reloadMu.
func (s *session) serveGit(git *mountplan.GitDirectory, device int, showAs *vfs.Owner) error {
	mount, err := s.openGit(git)
	if err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	s.git = mount
	backend := mount.held.serve(mount.enforcer)
	mount.server, err = fusefs.Serve(device, backend, fusefs.Options{ShowAs: showAs, Warn: s.options.Warn})
	return err
}

// openGit returns a gitMount that lacks only its server.
func (s *session) openGit(git *mountplan.GitDirectory) (*gitMount, error) {
	pathFromRoot, err := filepath.Rel(s.Root, git.Path)
	if err != nil {
		return nil, err
	}
	pipeline, err := git.Pipeline(s.enforcer.BindingPart(s.Pipeline))
	if err != nil {
		return nil, err
	}
	backing, err := tree.Open(git.Path)
	if err != nil {
		return nil, err
	}
	top, err := backing.Stat(".")
	if err != nil {
		backing.Close()
		return nil, err
	}
	held, err := s.openHeld(git.Path)
	if err != nil {
		backing.Close()
		return nil, err
	}
	held.options.Finder.IsUnseen = s.held.overlay.IsUnseen // the index here describes the root
	recorder := s.enforceOptions.History.ForGitDirectory(backing, git.Path, git.Head)
	enforcer := s.enforcer.NewSecondary(enforce.SecondaryMount{
		Tree:     backing,
		Path:     pathFromRoot,
		Pipeline: pipeline,
		Owner:    top.Owner,
		History:  recorder,
		Copies:   held.store,
	})
	return &gitMount{GitDirectory: git, backing: backing, enforcer: enforcer, history: recorder, held: held}, nil
}

// reloadGit gives the git mount, if there is one, a pipeline derived from the root's new one. The caller holds reloadMu.
func (s *session) reloadGit(root *guard.Pipeline) error {
	if s.git == nil || s.git.server == nil {
		return nil
	}
	pipeline, err := s.git.Pipeline(s.enforcer.BindingPart(root))
	if err != nil {
		return err
	}
	s.git.server.Reload(func() { s.git.enforcer.SetPolicy(pipeline) })
	return nil
}

func (s *session) stopGit() {
	s.reloadMu.Lock()
	defer s.reloadMu.Unlock()
	if s.git == nil {
		return
	}
	if s.git.server != nil {
		s.git.server.Close()
	}
	s.git.enforcer.RemoveProvisional()
	s.warnIfIncomplete(s.git.held.close())
	s.git.enforcer.Close()
	s.warnIfIncomplete(s.git.history.Close())
	s.git.backing.Close()
	s.git = nil
}
