package agents

import (
	"slices"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestAnAgentGoesFromItsTrustPromptToAFinishedEdit(t *testing.T) {
	forEach(t, allAgents, func(t *testing.T, a agent) {
		h := newUntrustingHost(t, a)
		checkOnlyChanged := h.watchHome()
		notes := h.inRoot(notesFile)

		h.model.play(a.read(notes), a.edit(notes, oldNote, newNote))
		term := h.openTerminal()
		if a.screens.trust != nil {
			term.answer(*a.screens.trust, shows(a.screens.ready))
		}
		term.submit("Warm the kettle")
		if a.screens.approveEdit != nil {
			term.answer(*a.screens.approveEdit, shows(finalAnswer))
		}
		term.await(shows(finalAnswer))
		term.quit()
		h.Holds(notesFile, newNote+"\n")
		h.checkRefusals()

		// No key is pressed before the final answer, so a second trust prompt would stay on the screen.
		h.model.play(a.read(notes))
		term = h.openTerminal(slices.Concat(a.screens.promptFlags, []string{"Is it warm?"})...)
		term.await(shows(finalAnswer))
		if a.screens.trust != nil {
			omits(t, "the screen at the second start", term.screen(), a.screens.trust.question)
		}
		term.quit()
		contains(t, "the result of the read", h.model.transcript().results[0], newNote)
		h.checkRefusals()
		checkOnlyChanged(notes)
	})
}

// Claude Code saves this answer in the project's .claude/settings.local.json, where the host would obey it too.
func TestClaudesDontAskAgainLastsInsideOnly(t *testing.T) {
	t.Parallel()
	h := newHost(t, claude)
	// With its own sandbox on, Claude Code does not ask about commands.
	h.writeInHome(testbed.Files{".claude/settings.json": "{}"})
	checkOnlyChanged := h.watchHome()
	command := claude.shell("node -p 42000+42")
	permission := dialog{question: "Do you want to proceed?", choice: "❯ 2. Yes, and don’t ask again"}

	h.model.play(command)
	term := h.openTerminal()
	term.submit("Multiply")
	term.answer(permission, shows(finalAnswer))
	term.quit()
	h.checkRefusals()

	// With no terminal, Claude Code refuses whatever it would have asked about.
	headless := []string{"--permission-mode=manual", "--print"}
	seen := h.runInside(headless, "Multiply again", command)
	contains(t, "the result of the command inside", seen.results[0], "42042")
	checkOnlyChanged()

	seen = h.runOutside(projectDir, headless, "Multiply outside", command)
	contains(t, "the result of the command outside", seen.results[0], "requires approval")
}
