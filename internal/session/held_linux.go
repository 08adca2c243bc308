package session

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/enforce"
	"github.com/sandboxfs/sandboxfs/internal/fsops/held"
	"github.com/sandboxfs/sandboxfs/internal/home/profile"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// lockedInRoot gives the settings in a root that an agent cannot change. They include each private file that the host
// reaches through a symlink, because the sandbox could change that file under the name which the link leads to.
func lockedInRoot(root string, project profile.Project) []string {
	locked := slices.Clone(project.Locked)
	for _, file := range project.Private {
		if passesSymlink(root, file) {
			locked = append(locked, file)
		}
	}
	return locked
}

func passesSymlink(root, path string) bool {
	for ; path != "."; path, _ = vfs.Split(path) {
		if _, err := os.Readlink(filepath.Join(root, path)); err == nil {
			return true
		}
	}
	return false
}

// privateFiles are the settings in the root that are served from private copies.
func (s *session) privateFiles() []string {
	return slices.DeleteFunc(slices.Clone(s.profile.Project.Private), func(file string) bool {
		return slices.Contains(s.options.locked, file)
	})
}

// applyProfile adds what the agent's profile says about the root to the enforcer's options.
func (s *session) applyProfile() error {
	if s.profile == nil {
		return nil
	}
	project := s.profile.Project
	s.enforcing.Agent = &enforce.Agent{
		Placeholders: project.Placeholders,
		Probes:       project.Probes,
		Helpers:      project.Helpers,
		Started:      s.agentStarted,
	}
	files := s.privateFiles()
	if len(files) == 0 {
		return nil
	}
	private, err := held.OpenPrivate(s.home.Held(), files)
	if err != nil {
		return fmt.Errorf("cannot keep the private copies of %s's settings: %w; 'sandboxfs home --reset' starts afresh", s.profile.Name, err)
	}
	s.enforcing.Private = private
	return nil
}
