package session

import (
	"errors"
	"path/filepath"
	"syscall"

	"github.com/sandboxfs/sandboxfs/fusefs"
	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops"
	"github.com/sandboxfs/sandboxfs/internal/fsops/held"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/jail/mountplan"
	"github.com/sandboxfs/sandboxfs/internal/tree"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// servedGit is a linked worktree's git directory, while it is mounted.
type servedGit struct {
	*mountplan.GitDirectory
	backing  *tree.Tree
	enforcer *enforce.Enforcer
	history  *history.Recorder
	server   *fusefs.Server
}

// serveGit answers a linked worktree's git directory on device, which it takes over. The caller holds reloading.
func (s *session) serveGit(git *mountplan.GitDirectory, device int, showAs *vfs.Owner) error {
	place, err1 := filepath.Rel(s.Root, git.Path)
	pipeline, err2 := git.Pipeline(s.enforcer.BindingPart(s.pipeline))
	if err := errors.Join(err1, err2); err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	backing, err := tree.Open(git.Path)
	if err != nil {
		return errors.Join(err, syscall.Close(device))
	}
	top, err := backing.Stat(".")
	if err != nil {
		backing.Close()
		return errors.Join(err, syscall.Close(device))
	}
	s.git = &servedGit{GitDirectory: git, backing: backing, history: s.enforcing.History.ForGitDirectory(backing, git.Path, git.Head)}
	s.git.enforcer = s.enforcer.NewSecondary(enforce.SecondaryMount{Tree: backing, Path: place, Pipeline: pipeline, Owner: top.Owner, History: s.git.history})
	s.git.server, err = fusefs.Serve(device, held.New(fsops.New(s.git.enforcer)), fusefs.Options{ShowAs: showAs, Warn: s.options.Warn})
	return err
}

// rejudgeGit holds the git directory to the root's new pipeline. The caller holds reloading.
func (s *session) rejudgeGit(root *guard.Pipeline) error {
	if s.git == nil || s.git.server == nil {
		return nil
	}
	pipeline, err := s.git.Pipeline(s.enforcer.BindingPart(root))
	if err == nil {
		s.git.server.Reload(func() { s.git.enforcer.SetPolicy(pipeline) })
	}
	return err
}

func (s *session) stopGit() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.git == nil {
		return
	}
	if s.git.server != nil {
		s.git.server.Close()
	}
	s.git.enforcer.Close()
	if err := s.git.history.Close(); err != nil {
		s.options.Warn("the session's record is incomplete: " + err.Error())
	}
	s.git.backing.Close()
	s.git = nil
}
