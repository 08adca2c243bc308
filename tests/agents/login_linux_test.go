package agents

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

// madeUpJWT makes an unsigned token. Codex reads its expiry, and leaves the signature to the service.
func madeUpJWT(expires time.Time) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	claims := toJSON(object{"exp": expires.Unix(), "email": "test@example.com"})
	return encode(`{"alg":"none"}`) + "." + encode(claims) + "." + encode("unsigned")
}

// tokenEndpoint renews any login, and records the refresh tokens that it is sent.
type tokenEndpoint struct {
	mu       sync.Mutex // guards received
	received []string
}

func (e *tokenEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		RefreshToken string `json:"refresh_token"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.received = append(e.received, body.RefreshToken)
	fresh := madeUpJWT(time.Now().AddDate(1, 0, 0))
	sendJSON(w, object{"id_token": fresh, "access_token": fresh, "refresh_token": "made-up-second"})
}

func (e *tokenEndpoint) refreshTokens() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.received)
}

// A real refresh token works once. If the new one is not saved, or stays inside, the person is logged out.
func TestCodexRenewsAnExpiredLoginOnceAndTheHostGetsIt(t *testing.T) {
	t.Parallel()
	const endpointVar = "CODEX_REFRESH_TOKEN_URL_OVERRIDE"
	withLogin := codex
	withLogin.env = func(modelURL string) []string {
		return []string{endpointVar + "=" + modelURL + "/oauth/token"}
	}
	withLogin.settings = func(s setup) testbed.Files {
		lastYear := time.Now().AddDate(-1, 0, 0)
		expired := madeUpJWT(lastYear)
		return testbed.Files{
			".codex/config.toml": codexConfig(s, "requires_openai_auth = true"),
			".codex/auth.json": toJSON(object{
				"auth_mode":    "chatgpt",
				"last_refresh": lastYear.Format(time.RFC3339),
				"tokens": object{
					"id_token": expired, "access_token": expired, "refresh_token": "made-up-first", "account_id": "made-up",
				},
			}),
		}
	}
	h := newHost(t, withLogin)
	// Only this test needs the variable, whose name looks like a credential's.
	h.Flags = []string{"--env", endpointVar}
	endpoint := &tokenEndpoint{}
	h.model.routes.Handle("POST /oauth/token", endpoint)
	checkOnlyChanged := h.watchHome()

	// The second session must find the renewed login, and have no need to renew it.
	h.runInside(codex.start, "Hello")
	h.runInside(codex.start, "Hello again")

	if sent := endpoint.refreshTokens(); !slices.Equal(sent, []string{"made-up-first"}) {
		t.Errorf("Codex sent the refresh tokens %q, want the first one once", sent)
	}
	loginFile := h.inHome(".codex/auth.json")
	login, err := os.ReadFile(loginFile)
	testbed.Must(t, err)
	contains(t, "the host's login", string(login), "made-up-second")
	checkOnlyChanged(loginFile)
}
