// Package conversation copies the conversations that an agent held in a root, outside the sandbox,
// into the agent's private folder, so that they can be resumed inside.
//
// The host's folder is only read, and no other project's conversation is copied. Each copy keeps its
// time, so the agent itself picks the latest conversation, wherever it was held.
//
// A copy that the sandbox has changed is never overwritten. If the host continues that conversation
// too, the host's version arrives beside it under a new ID.
package conversation

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/hostpath"
)

// Source says whose conversations to import, from where and to where.
type Source struct {
	// Format is one of Formats.
	Format string
	// Root is the sandbox's root, absolute and resolved. A conversation belongs to it
	// if it was started there or in a directory beneath.
	Root string
	// Host is the agent's folder on the host. It may be absent.
	Host string
	// Private is the folder that the sandbox sees in place of Host. Its content is not trusted.
	Private *os.Root
	// Records is a directory out of the sandbox's reach, in which Import notes what it has copied.
	// It is created if needed, and must be removed whenever Private is emptied.
	Records string
}

var formats = map[string]func(*importer) error{
	"claude":   importClaude,
	"codex":    importCodex,
	"gemini":   importGemini,
	"opencode": importOpencode,
}

// Formats lists the names that a profile may give.
func Formats() []string {
	return slices.Sorted(maps.Keys(formats))
}

// Import copies what is new or changed on the host since the last call. A conversation that fails
// does not stop the others, and is tried again by the next call.
//
// The caller must exclude other calls for the same Private. The agent may be running on either side.
func Import(s Source) error {
	importFormat, known := formats[s.Format]
	if !known {
		return fmt.Errorf("unknown conversation format %q: use one of %s", s.Format, strings.Join(Formats(), ", "))
	}
	recordsPath := filepath.Join(s.Records, s.Format+"-conversations.json")
	records, err := loadRecords(recordsPath)
	if err != nil {
		return err
	}
	im := &importer{Source: s, host: hostFolder(s.Host), records: records}
	im.report(s.Host, importFormat(im))
	return errors.Join(im.err(), records.save(recordsPath))
}

// importer is the state of one call of Import.
type importer struct {
	Source
	host     hostFolder
	records  *records
	failures []error
}

// owns reports whether a conversation started in directory belongs to the root.
func (im *importer) owns(directory string) bool {
	if !filepath.IsAbs(directory) {
		return false
	}
	_, isWithin := hostpath.Relative(directory, im.Root)
	return isWithin
}

// report notes that subject could not be imported, unless err is nil.
func (im *importer) report(subject string, err error) {
	if err != nil {
		im.failures = append(im.failures, fmt.Errorf("cannot import %s: %w", subject, err))
	}
}

// err sums up the failures in one line, because a full disk fails every conversation in the same way.
func (im *importer) err() error {
	switch len(im.failures) {
	case 0:
		return nil
	case 1:
		return im.failures[0]
	default:
		return fmt.Errorf("%w (and %d more)", im.failures[0], len(im.failures)-1)
	}
}
