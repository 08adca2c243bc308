package guard

import (
	"github.com/sandboxfs/sandboxfs/internal/hook/shellparse"
	"github.com/sandboxfs/sandboxfs/policy"
)

// Call is a harness's tool call, before it runs. All of it is the agent's text.
type Call struct {
	// Tool is the harness's name for the tool.
	Tool string
	// Event is the harness's JSON, as it came.
	Event []byte
	// ByPath says that the call is a file tool's, whose paths all lie in the root and are judged as checks too.
	ByPath bool
	// Subject is the last of those checks, if they are all about one path.
	Subject *policy.Check
	// Files are the paths that a file tool would use, in the root or outside it.
	Files []CallFile
	// MCP is the name mcp__SERVER__TOOL, where the harness gives those two apart from Tool.
	MCP string
	// Command is a shell tool's line. NotBash says that it is not in Bash's language.
	Command string
	NotBash bool
	// Dir and Home are absolute, as the calling process sees them. Home may be unknown.
	Dir, Home string
	// Cwd is the harness's working directory. It differs from Dir if a shell tool names another.
	Cwd string
	// Repository is the top of the git work tree that holds Cwd, or "" if that is not in the root.
	Repository string
	// Resolve follows the symlinks in an absolute path, which need not exist.
	Resolve func(path string) (string, error)
	// Try returns the mount's decision on a use of a path, worded for a call. It allows what the mount does not cover.
	Try func(Use) policy.Decision
}

// CallFile is a path that a file tool would use.
type CallFile struct {
	// Path is absolute, with its symlinks followed. It is "" if they cannot be followed.
	Path string
	// Use is the use as the call spells it.
	Use Use
	// IsReadFirst says that the tool reads the file before this use, as it does to edit one.
	IsReadFirst bool
	// Check is what the use comes to on the mount. It is nil outside the root.
	Check *policy.Check
}

// Use is something that a call would do to a path.
type Use = shellparse.Use

// JudgeCall asks every guard that judges tool calls. It changes nothing.
func (p *Pipeline) JudgeCall(c *Call) (policy.Decision, []Signal) {
	all := newAnswers()
	for i := range p.stages {
		s := &p.stages[i]
		if all.add(s, s.askAboutCall(c)) {
			break
		}
	}
	return all.decision, all.signals
}

// askAboutCall returns one guard's decision on a call. A guard that panics denies.
func (s *stage) askAboutCall(c *Call) (d policy.Decision) {
	judge := s.info.callJudge
	if judge == nil {
		return allow
	}
	defer s.finishDecision(&d)
	return s.promote(judge.judgeCall(c))
}

// finishDecision turns a guard's panic into a denial, and names the guard and its source in d.
// Defer it directly, because recover has no effect in a nested call.
func (s *stage) finishDecision(d *policy.Decision) {
	if failure := recover(); failure != nil {
		*d = failed(s.name, failure)
	}
	d.Guard = s.name
	if d.Source == "" {
		d.Source = s.source
	}
}
