// Package agents tests sandboxfs run with the real Claude Code, Codex, Gemini CLI and opencode.
//
// Each agent runs as a user who is not root, with a made-up key and a new home, and talks to a scripted model.
// The tests run in a network namespace that has only a loopback, so nothing can reach a real service.
//
// The tests are slow, and run only when given the flag -agents, as make test-agents does.
// They look for the agents on PATH. package.json has the versions that they were written for.
package agents
