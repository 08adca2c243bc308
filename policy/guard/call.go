package guard

import "github.com/sandboxfs/sandboxfs/policy"

// Call is a harness's tool call, before it runs. All of it is the agent's text.
type Call struct {
	// Tool is the harness's name for the tool.
	Tool string
	// Event is the harness's JSON, as it came.
	Event []byte
	// ByPath says that the call is a file tool's, whose paths in the root are judged as checks too.
	ByPath bool
}

// callJudge is a guard that has a word on tool calls. Giving it has no side effects.
type callJudge interface {
	judgeCall(*Call) policy.Decision
}
