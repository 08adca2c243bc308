// Package config reads the user's own settings, which apply to every root.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/setting"
	"github.com/sandboxfs/sandboxfs/internal/state"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Config is the content of config.yaml. The zero Config is that of a user who has none.
type Config struct {
	Jail policy.Jail
	// History is the key of that name, which a policy's own overrides.
	History setting.Value
}

// Paths gives the folder of the settings and the file, which may be a symlink to
// somewhere else. No sandbox may change either. A user with no home has neither.
func Paths() []string {
	file, ok := path()
	if !ok {
		return nil
	}
	return []string{filepath.Dir(file), file}
}

func path() (string, bool) {
	dir, err := state.ConfigPath()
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
	} else if err != nil {
		return c, fmt.Errorf("cannot read your settings: %w; check the permissions, or set XDG_CONFIG_HOME to a folder of your own", err)
	}
	top, err := setting.Parse(file, data)
	if err != nil {
		return c, err
	}
	fields, err := top.Fields("history", "jail")
	if err != nil {
		return c, err
	}
	c.History = fields["history"]
	c.Jail, err = policy.ParseJail(fields["jail"], filepath.Dir(file))
	return c, err
}
