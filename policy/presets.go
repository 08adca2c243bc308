package policy

import (
	"strings"

	"github.com/sandboxfs/sandboxfs/configs"
)

// NoDeletePrefix starts the id of each rule of the no-delete preset.
const NoDeletePrefix = "library/no-delete/"

// Presets lists the names of the built-in policies.
func Presets() []string {
	entries, _ := configs.Files.ReadDir("presets")
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// PresetSummary says in one line what a preset does. It is the comment that its file starts with.
func PresetSummary(name string) string {
	text, _ := configs.Files.ReadFile("presets/" + name + ".yaml")
	first, _, _ := strings.Cut(string(text), "\n")
	if summary, isComment := strings.CutPrefix(first, "# "); isComment {
		return summary
	}
	return ""
}
