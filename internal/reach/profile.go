package reach

import (
	"bytes"
	"fmt"
	"path/filepath"

	"gopkg.in/yaml.v3"

	"github.com/sandboxfs/sandboxfs/configs"
)

// Profile describes an agent's own folder, which gets a private layer. In its lists of names, a
// folder's ends with a slash.
type Profile struct {
	name string
	// Folder is relative to the home directory. If Variable is set, it is Beneath that instead.
	Folder, Variable, Beneath string
	// Shared are the names whose changes reach the host. None may say what to run.
	Shared []string
	// Settings are the names that are read-only, whether or not the host has them.
	Settings []string
	// Seeds are files of the home directory that are copied into the layer, unless Variable is set.
	Seeds []string
	// Env gives variables as paths relative to the folder.
	Env map[string]string
	// Project are the settings in a root, which are locked.
	Project []string
}

// ProfileFor gives the profile that a command's name chooses, or nil.
func ProfileFor(command string) (*Profile, error) {
	p := &Profile{name: filepath.Base(command)}
	data, missing := configs.Files.ReadFile("profiles/" + p.name + ".yaml")
	if missing != nil {
		return nil, nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(p); err != nil {
		return nil, fmt.Errorf("the built-in profile %s is damaged: %w", p.name, err)
	}
	return p, nil
}
