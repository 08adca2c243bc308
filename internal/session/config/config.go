// Package config reads the user's own settings, which apply to every root.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Config is the content of config.yaml. The zero Config is that of a user who has none.
type Config struct {
	Jail policy.Jail
	// History is the "history" key. A policy's own history settings override it.
	History strictyaml.Value
	// Profiles is the "profiles" key, which describes the user's own agents.
	Profiles strictyaml.Value
	// Prune is the "prune" key, which says how long logs and layers are kept.
	Prune strictyaml.Value
	// All is the whole file, which rules in Rego can read.
	All strictyaml.Value
}

// misplaced are keys of a policy, of jail and of history. At the top of this file they would silently do nothing.
var misplaced = []string{
	"default", "rules", "extends", "guards", "rego", "config",
	"writable", "readable", "hide", "net", "device", "share", "max_file_size", "max_size", "keep", "exclude", "required",
}

// Paths returns the folder of the settings and the file, which may be a symlink to
// somewhere else. No sandbox may change either. A user with no home has neither.
func Paths() []string {
	file, ok := path()
	if !ok {
		return nil
	}
	return []string{filepath.Dir(file), file}
}

func path() (string, bool) {
	dir, err := sessionstore.ConfigPath()
	return filepath.Join(dir, "config.yaml"), err == nil
}

// Load reads $XDG_CONFIG_HOME/sandboxfs/config.yaml.
func Load() (c Config, err error) {
	file, ok := path()
	if !ok {
		return c, nil
	}
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err != nil {
		return c, fmt.Errorf("cannot read your settings: %w; check the permissions, or set XDG_CONFIG_HOME to a folder of your own", err)
	}
	top, err := strictyaml.Parse(file, data)
	if err != nil {
		return c, err
	}
	fields, err := top.OpenFields(strictyaml.OpenKeys{
		Checked:   []string{"history", "jail", guard.DisabledKey},
		Exact:     []string{"profiles", "prune"}, // a stored file may have "profile" as data for Rego
		Misplaced: misplaced,
	})
	if err != nil {
		return c, err
	}
	c.History = fields["history"]
	c.Profiles = fields["profiles"]
	c.Prune = fields["prune"]
	c.All = top
	c.Jail, err = policy.ParseJail(fields["jail"], filepath.Dir(file))
	return c, err
}
