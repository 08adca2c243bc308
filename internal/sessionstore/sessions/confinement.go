package sessions

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/internal/inspect/query"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

// confinementFile is in the directory of each session that run has started.
const confinementFile = "confinement.json"

// SaveConfinement stores c in a session's directory, so that why can explain it from outside the sandbox.
func SaveConfinement(sessionDir string, c *query.Confinement) error {
	text, err := json.Marshal(c)
	if err == nil {
		err = os.WriteFile(filepath.Join(sessionDir, confinementFile), text, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot record the session: %w; set XDG_STATE_HOME to a folder of your own that has room", err)
	}
	return nil
}

// LoadConfinement returns what SaveConfinement stored for a session. It returns nil if there is nothing, as for a mount.
func LoadConfinement(id string) *query.Confinement {
	stateDir, err := sessionstore.Path()
	if err != nil {
		return nil
	}
	text, err := os.ReadFile(filepath.Join(sessionstore.Folder(stateDir, id), confinementFile))
	if err != nil {
		return nil
	}
	var c *query.Confinement
	if err := json.Unmarshal(text, &c); err != nil {
		return nil
	}
	return c
}
