package agents

import "testing"

// writeInHome tries a write that sandboxfs allows, since the home is private, and that an agent's own sandbox does not.
const writeInHome = "touch ~/marker && echo home=writable || echo home=blocked"

func TestAnAgentsOwnSandboxWorksInsideOurs(t *testing.T) {
	cases := []struct {
		name  string
		flags []string
		// refusedCommand is allowed by the agent's own sandbox. The policy refuses it, for refusedPath.
		refusedCommand, refusedPath string
		readOnly                    bool
	}{
		{name: "default", refusedCommand: "cat id_rsa", refusedPath: "id_rsa"},
		{name: "no-delete", flags: []string{"--policy", "no-delete"}, refusedCommand: "unlink " + notesFile, refusedPath: notesFile},
		{name: "read-only", flags: []string{"--policy", "read-only"}, refusedCommand: "touch new", refusedPath: "new", readOnly: true},
		{name: "scope", flags: []string{"--scope", "sandbox/src/**"}, refusedCommand: "touch new", refusedPath: "new"},
	}
	forEach(t, []agent{claude, codex}, func(t *testing.T, a agent) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				h := newHost(t, a)
				h.Flags = c.flags
				h.writeInHome(map[string]string{projectDir + "/id_rsa": "made-up private key\n"})
				checkOnlyChanged := h.watchHome()
				contains(t, "the output without the agent", h.Works(writeInHome), "home=writable")
				script := []call{a.shell("cat " + notesFile + "; " + writeInHome), a.shell(c.refusedCommand)}
				if !c.readOnly {
					script = append(script, a.shell("cp "+notesFile+" src/copy.txt"))
				}

				seen := h.runInside(a.start, "Try some commands", script...)

				contains(t, "the result of the first command", seen.results[0], oldNote, "home=blocked")
				omits(t, "the result of the first command", seen.results[0], "policy denied")
				contains(t, "the result of the refused command", seen.results[1], "sandboxfs: policy denied", "'"+c.refusedPath+"'")
				h.checkRefusals(c.refusedPath)
				if c.readOnly {
					checkOnlyChanged()
					return
				}
				h.Holds("src/copy.txt", oldNote+"\n")
				checkOnlyChanged(h.inRoot("src/copy.txt"))
			})
		}
	})
}
