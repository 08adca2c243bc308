// Package configs embeds the data that ships inside the program.
package configs

import "embed"

// Files holds presets/NAME.yaml, and profiles/COMMAND.yaml for the agents that run knows.
//
//go:embed presets profiles
var Files embed.FS
