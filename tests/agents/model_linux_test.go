package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// finalAnswer is what the model says when its script has no more calls.
const finalAnswer = "The script is finished."

// sideAnswer is the reply to what an agent asks for its own purposes, such as a title or who speaks next.
const sideAnswer = `{"title": "A test", "next_speaker": "user"}`

type object = map[string]any

// call is the model's use of one of the agent's tools.
type call struct {
	tool string
	args object
	// code is the input of a tool that takes JavaScript in place of args.
	code string
}

// reply is one turn of the model: a call, or else text.
type reply struct {
	id   string
	call *call
	text string
}

// transcript is what the model has learned while playing one script.
type transcript struct {
	// opening is the body of the first request. It holds the prompt, and the earlier turns of a resumed conversation.
	opening string
	// results has all that the agent sent back after each call, including any text that a hook added.
	results []string
	// finished is set once the model has given its final answer.
	finished bool
}

// model is an HTTP server that plays a script of calls, in whichever API it is addressed.
type model struct {
	url string
	// routes lets a test add an endpoint.
	routes *http.ServeMux

	mu     sync.Mutex // guards the fields below
	script []call
	played int // how many of the script's calls have been sent
	serial int // makes the ids of replies unique across scripts
	seen   transcript
}

func startModel(t *testing.T) *model {
	m := &model{routes: http.NewServeMux()}
	m.routes.Handle("POST /v1/messages", m.handler(anthropicAPI{}))
	m.routes.Handle("POST /v1/responses", m.handler(responsesAPI{}))
	m.routes.Handle("POST /v1beta/models/", m.handler(geminiAPI{}))
	server := httptest.NewServer(m.routes)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// play replaces the script, and starts a new transcript.
func (m *model) play(script ...call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
	m.played = 0
	m.seen = transcript{}
}

func (m *model) transcript() transcript {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen
}

func (m *model) handler(api api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if strings.Contains(fmt.Sprint(r.Header, r.URL), "standin") {
			http.Error(w, "this key is a stand-in", http.StatusUnauthorized)
			return
		}
		var parsed request
		if err := json.Unmarshal(body, &parsed); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		parsed.path = r.URL.Path
		api.send(w, parsed, m.nextReply(api, parsed, string(body)))
	}
}

// nextReply records what a request says of the previous call, and advances the script.
func (m *model) nextReply(api api, r request, body string) reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	next := reply{id: fmt.Sprintf("reply_%d", m.serial)}
	if !api.isMainConversation(r) {
		next.text = sideAnswer
		return next
	}

	if m.seen.opening == "" {
		m.seen.opening = body
	}
	if len(m.seen.results) < m.played {
		m.seen.results = append(m.seen.results, textSinceLastReply(api, r))
	}
	if m.played == len(m.script) {
		m.seen.finished = true
		next.text = finalAnswer
		return next
	}
	next.call = &m.script[m.played]
	m.played++
	return next
}

// textSinceLastReply joins all the strings in the turns that follow the model's last one.
func textSinceLastReply(api api, r request) string {
	var found []string
	for _, turn := range api.turns(r) {
		if api.isFromModel(turn) {
			found = nil
		} else {
			found = appendStrings(found, turn)
		}
	}
	return strings.Join(found, "\n")
}

// appendStrings adds every string within a decoded JSON value to found.
func appendStrings(found []string, value any) []string {
	switch value := value.(type) {
	case string:
		found = append(found, value)
	case []any:
		for _, element := range value {
			found = appendStrings(found, element)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = appendStrings(found, value[key])
		}
	}
	return found
}

// toJSON encodes a value that is made of maps, slices, strings and numbers, which cannot fail.
func toJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
