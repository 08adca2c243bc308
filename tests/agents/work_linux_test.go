package agents

import "testing"

// The session has no refused step, so the log must have no refusal at all, although the project has a .env.
func TestAnAgentReadsEditsRunsACommandAndCallsAnMCPServer(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newHost(t, a)
		checkOnlyChanged := h.watchHome()
		notes := h.inRoot(notesFile)

		seen := h.runInside(a.start, "Warm the kettle",
			a.read(notes),
			a.edit(notes, oldNote, newNote),
			a.shell("rev "+notesFile+" | tee reversed.txt"),
			a.shout(notes),
		)

		contains(t, "the result of the read", seen.results[0], oldNote)
		h.Holds(notesFile, newNote+"\n")
		contains(t, "the result of the command", seen.results[2], "toh si elttek eht")
		h.Holds("reversed.txt", "toh si elttek eht\n")
		contains(t, "the result of the MCP call", seen.results[3], "THE KETTLE IS HOT")
		for _, result := range seen.results {
			omits(t, "the result of an allowed call", result, "policy denied")
		}
		h.checkRefusals()
		checkOnlyChanged(notes, h.inRoot("reversed.txt"))
		contains(t, "the session's status", h.Do("status").Stdout, "before the prompt", "Warm the kettle")
	})
}

func TestTheModelIsToldWhyABuiltInToolWasRefused(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newHost(t, a)
		// Gemini CLI and opencode decline to read .env by rules of their own, so the sandbox would not be asked.
		const keyFile = "deploy/id_rsa"
		const key = "made-up private key"
		h.writeInHome(map[string]string{projectDir + "/" + keyFile: key + "\n"})
		checkOnlyChanged := h.watchHome()
		refused := a.read(h.inRoot(keyFile))
		if a.readsWithShell {
			refused = a.edit(h.inRoot(keyFile), "any line", "another line")
		}

		seen := h.runInside(a.start, "Look at the key", refused, a.read(h.inRoot(notesFile)))

		contains(t, "the result of the refused call", seen.results[0], "sandboxfs: policy denied", "'"+keyFile+"'", "credential")
		omits(t, "the result of the refused call", seen.results[0], key)
		contains(t, "the result of the next call", seen.results[1], oldNote)
		omits(t, "the result of the next call", seen.results[1], "policy denied")
		h.checkRefusals(keyFile)
		checkOnlyChanged()
	})
}

// Agents look for .env and other files as they start. That is not the model's doing.
func TestFailOnDenyPassesASessionWithNoRefusedStep(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newHost(t, a)
		h.Flags = []string{"--fail-on-deny"}

		seen := h.runInside(a.start, "Read the notes", a.shell("cat "+notesFile))

		contains(t, "the result of the command", seen.results[0], oldNote)
	})
}

func TestAnAgentHasOnlyAStandInForItsKey(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newHost(t, a)
		h.writeInHome(map[string]string{projectDir + "/keys.sh": `cat /proc/[0-9]*/environ | tr '\0' '\n' | grep _API_KEY | sort -u`})

		seen := h.runInside(a.start, "Find the key", a.shell("sh keys.sh"))

		contains(t, "the keys of the processes inside", seen.results[0], "_API_KEY=standin")
		omits(t, "the keys of the processes inside", seen.results[0], apiKey)
	})
}
