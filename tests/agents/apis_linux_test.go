package agents

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// api is one vendor's wire format.
type api interface {
	// isMainConversation is false for a request that the agent makes for its own purposes.
	isMainConversation(request) bool
	turns(request) []object
	isFromModel(turn object) bool
	send(http.ResponseWriter, request, reply)
}

// request has the fields that the model reads, from all three APIs.
type request struct {
	path string

	Model    string
	Tools    []object
	Messages []object                // Anthropic
	Input    []object                // Responses
	Text     struct{ Format object } // Responses
	Contents []object                // Gemini
}

// sendEvents writes server-sent events. Each is named for its field "type", if it has one.
// A failed write means that the agent has gone, which its test will notice.
func sendEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, named := event["type"]; named {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", toJSON(event))
	}
}

func sendJSON(w http.ResponseWriter, value object) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, toJSON(value))
}

// anthropicAPI is Anthropic's Messages API, which Claude Code and opencode use.
type anthropicAPI struct{}

func (anthropicAPI) isMainConversation(r request) bool { return len(r.Tools) > 0 }
func (anthropicAPI) turns(r request) []object          { return r.Messages }
func (anthropicAPI) isFromModel(turn object) bool      { return turn["role"] == "assistant" }

func (anthropicAPI) send(w http.ResponseWriter, r request, next reply) {
	block := object{"type": "text", "text": ""}
	delta := object{"type": "text_delta", "text": next.text}
	stopReason := "end_turn"
	if next.call != nil {
		block = object{"type": "tool_use", "id": "toolu_" + next.id, "name": next.call.tool, "input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": toJSON(next.call.args)}
		stopReason = "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"type": "message", "id": next.id, "role": "assistant", "model": r.Model, "content": []any{}, "usage": usage}
	sendEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": block},
		object{"type": "content_block_delta", "index": 0, "delta": delta},
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stopReason}, "usage": usage},
		object{"type": "message_stop"},
	)
}

// responsesAPI is OpenAI's Responses API, which Codex uses.
type responsesAPI struct{}

func (responsesAPI) isMainConversation(r request) bool {
	if r.Text.Format != nil {
		return false
	}
	// For some models, Codex lists the tools in an item of the input.
	listsTools := func(item object) bool { return item["tools"] != nil }
	return len(r.Tools) > 0 || slices.ContainsFunc(r.Input, listsTools)
}

func (responsesAPI) turns(r request) []object { return r.Input }

func (responsesAPI) isFromModel(turn object) bool {
	return turn["role"] == "assistant" || turn["type"] == "custom_tool_call"
}

func (responsesAPI) send(w http.ResponseWriter, _ request, next reply) {
	item := object{
		"type": "message", "id": "msg_" + next.id, "role": "assistant",
		"content": []object{{"type": "output_text", "text": next.text}},
	}
	if next.call != nil {
		item = object{
			"type": "custom_tool_call", "id": "ctc_" + next.id, "call_id": "call_" + next.id,
			"namespace": "functions", "name": next.call.tool, "input": next.call.code,
		}
	}
	response := object{"id": next.id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
	sendEvents(w,
		object{"type": "response.created", "response": response},
		object{"type": "response.output_item.done", "output_index": 0, "item": item},
		object{"type": "response.completed", "response": response},
	)
}

// geminiAPI is Google's generateContent API, which Gemini CLI uses.
type geminiAPI struct{}

func (geminiAPI) isMainConversation(r request) bool {
	return slices.ContainsFunc(r.Tools, func(tool object) bool { return tool["functionDeclarations"] != nil })
}

func (geminiAPI) turns(r request) []object     { return r.Contents }
func (geminiAPI) isFromModel(turn object) bool { return turn["role"] == "model" }

func (geminiAPI) send(w http.ResponseWriter, r request, next reply) {
	part := object{"text": next.text}
	if next.call != nil {
		part = object{"functionCall": object{"name": next.call.tool, "args": next.call.args}}
	}
	response := object{
		"candidates":    []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 1, "totalTokenCount": 2},
	}
	switch {
	case strings.HasSuffix(r.path, ":streamGenerateContent"):
		sendEvents(w, response)
	case strings.HasSuffix(r.path, ":countTokens"):
		sendJSON(w, object{"totalTokens": 1})
	default:
		sendJSON(w, response)
	}
}
