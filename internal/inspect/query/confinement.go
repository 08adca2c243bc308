package query

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
)

// maxWithheldShown is how many withheld variables Lines names.
const maxWithheldShown = 20

// Reach is the kind of access that a confined command has to a path on the host.
type Reach string

const (
	// Absent is a path that the sandbox does not show, whether or not the host has it.
	Absent Reach = "absent"
	// ReadOnly shows the host's content, which cannot be changed.
	ReadOnly Reach = "read-only"
	// Home is the sandbox's private home directory, in place of the user's. It lasts between runs.
	Home Reach = "home"
	// Private is a cache, an installation or an agent's folder, which works as usual and keeps its changes inside.
	Private Reach = "private"
	// Scratch is an empty folder that is gone at the end.
	Scratch Reach = "scratch"
	// Full is the root, or a path whose changes reach the host.
	Full Reach = "full"
)

// Confinement describes what a command under run can access outside the root. Its JSON is a contract.
type Confinement struct {
	// Areas are in no order. The most specific path decides, and a path in none of them is absent.
	Areas []Area `json:"areas"`
	// Withheld are the names of the environment variables that the command did not get.
	Withheld []quote.Text `json:"withheld,omitempty"`
	// Shared are the values of --share.
	Shared    []string `json:"shared,omitempty"`
	NoNetwork bool     `json:"no_network,omitempty"`
	// OwnNetwork says that each connection is judged.
	OwnNetwork bool `json:"own_network,omitempty"`
}

// Area is a file or folder, with all beneath it.
type Area struct {
	Path  quote.Text `json:"path"`
	Reach Reach      `json:"reach"`
}

// ReachOf returns the access to a clean, absolute path.
func (c *Confinement) ReachOf(path string) Reach {
	nearest := Area{Reach: Absent}
	for _, area := range c.Areas {
		if hostpath.Within(path, string(area.Path)) && len(area.Path) > len(nearest.Path) {
			nearest = area
		}
	}
	return nearest.Reach
}

// Explain says why a clean, absolute path may look different in the sandbox than on the host, and which flag helps.
// It returns "" for a path that the confinement leaves alone. It never tells whether the host has the path.
func (c *Confinement) Explain(path string) string {
	name := quote.Single(path)
	switch c.ReachOf(path) {
	case Absent:
		if strings.HasPrefix(path, "/dev/") {
			return fmt.Sprintf("%s is not among the sandbox's devices; the user can add it by starting 'sandboxfs run' with --device %[1]s", name)
		}
		return fmt.Sprintf("%s is outside what the sandbox shows, so it is absent and cannot be created; "+
			"the user can start 'sandboxfs run' with --readable %[1]s, or --writable to let it be changed", name)
	case ReadOnly:
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o004 == 0 {
			return fmt.Sprintf("%s is one of the machine's private files; if the user may read it, they can start 'sandboxfs run' with --readable %[1]s", name)
		}
		return fmt.Sprintf("%s is read-only in the sandbox; the user can start 'sandboxfs run' with --writable %[1]s", name)
	case Home:
		for folder, agent := range map[string]string{"/.ssh/": "ssh-agent", "/.gnupg/": "gpg-agent"} {
			if strings.Contains(path+"/", folder) {
				return fmt.Sprintf("%s is in the sandbox's private home, and the host's keys stay outside; "+
					"to sign or push with them, the user can start 'sandboxfs run' with --share %s", name, agent)
			}
		}
		return fmt.Sprintf("%s is in the sandbox's private home, so the host's file is not there and a change never reaches the host; "+
			"the user can start 'sandboxfs run' with --readable %[1]s, or --writable to let it be changed", name)
	}
	return ""
}

// Lines describes the confinement as a whole, for an agent or a person.
func (c *Confinement) Lines() []string {
	lines := []string{
		"Other projects, other disks and the files in the host's home are absent; --readable PATH shows one.",
		"The system's folders are read-only; --writable PATH lets changes to a path reach the host.",
		"The home and /tmp are writable, but are the sandbox's own. The home lasts between runs, and /tmp does not.",
	}
	if len(c.Withheld) > 0 {
		var names []string
		for _, name := range c.Withheld {
			names = append(names, string(name))
		}
		lines = append(lines, "These variables are withheld: "+quote.List(names, maxWithheldShown)+"; --env NAME passes one.")
	}
	var shareFlags []string
	for _, agent := range []string{"ssh-agent", "gpg-agent"} {
		if !slices.Contains(c.Shared, agent) {
			shareFlags = append(shareFlags, "--share "+agent)
		}
	}
	if len(shareFlags) > 0 {
		lines = append(lines, "Private keys are out of reach; signing, or pushing over ssh, needs "+strings.Join(shareFlags, " or ")+".")
	}
	if c.NoNetwork {
		lines = append(lines, "There is no network; --net host gives it back.")
	}
	if c.OwnNetwork {
		lines = append(lines,
			"The network is the sandbox's own. The host's services and private addresses need the user's approval, and ping gets no answer.",
			"A server that listens here is at the same port on the user's localhost.",
			"A secret with 'standin' in it is not the real one. The user can let it work for a host, under secrets in the policy.")
	}
	return append(lines, "A GPU or another device needs --device PATH.")
}

// Summary returns a one-line hint for a person whose command has failed.
func (c *Confinement) Summary() string {
	line := "if the command lacked something: the system is read-only (--writable PATH), and " +
		"other projects and your own home (--readable PATH), keys (--share) and devices (--device) are out of reach"
	if len(c.Withheld) > 0 {
		line += "; " + quote.Count(len(c.Withheld), "variable") + " withheld (--env NAME)"
	}
	return line
}
