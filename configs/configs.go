// Package configs embeds the data that ships inside the program.
package configs

import "embed"

// Files holds presets/NAME.yaml. A preset's NAME.git.yaml is added where the
// root's .git is a folder, and its NAME.gitfile.yaml where that is a file.
// It also holds profiles/COMMAND.yaml, for the agents that run knows.
//
//go:embed presets profiles
var Files embed.FS
