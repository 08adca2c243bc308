package conversation

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Codex keeps every project's transcripts, which it calls rollouts, in sessions/YEAR/MONTH/DAY/rollout-TIME-ID.jsonl.
// It moves a rollout to archived_sessions/ on request, and may compress an old one.

const (
	codexNames       = "session_index.jsonl"
	maxCodexNameSize = 64 << 20
)

func importCodex(im *importer) error {
	privateIDs := map[string]string{}
	for _, directory := range []string{"sessions", "archived_sessions"} {
		names, err := im.host.walk(directory)
		if err != nil {
			return err
		}
		slices.Sort(names)
		for i, name := range names {
			// While Codex compresses a rollout both files exist, and the plain one sorts first.
			if i > 0 && name == names[i-1]+compressedSuffix {
				continue
			}
			im.importRollout(path.Join(directory, name), privateIDs)
		}
	}
	im.report(codexNames, im.importCodexNames(privateIDs))
	im.report("the rollouts into Codex's index", im.updateCodexIndex())
	return nil
}

// importRollout imports a file if it is a rollout of the root, and then adds its ID to privateIDs.
func (im *importer) importRollout(hostPath string, privateIDs map[string]string) {
	plainPath := strings.TrimSuffix(hostPath, compressedSuffix)
	if path.Ext(plainPath) != ".jsonl" {
		return
	}
	found := im.readHeader(hostPath, parseCodexHeader)
	if !im.owns(found.Directory) || !isUUID(found.ID) || !strings.Contains(plainPath, found.ID) {
		return
	}
	key := path.Base(plainPath)
	written, err := im.importTranscript(transcript{
		key:      key,
		id:       found.ID,
		hostPath: hostPath,
		privatePath: func(id string) string {
			return strings.ReplaceAll(plainPath, found.ID, id)
		},
		// Codex appends through a descriptor that it keeps, so replacing the file would lose the turns to come.
		inUse: func(id string) bool {
			_, err := im.Private.Lstat(path.Join("thread-writer-locks", id+".lock"))
			return err == nil
		},
	})
	im.report(hostPath, err)
	if written != "" && !slices.Contains(im.records.Unindexed, key) {
		im.records.Unindexed = append(im.records.Unindexed, key)
	}
	if record, imported := im.records.Copies[key]; imported {
		privateIDs[found.ID] = record.ID
	}
}

// importCodexNames imports the names that the person gave to the root's conversations.
// privateIDs maps the host's ID of each conversation to its copy's.
func (im *importer) importCodexNames(privateIDs map[string]string) error {
	text, err := im.host.read(codexNames, maxCodexNameSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	var own strings.Builder
	for _, line := range splitLines(string(text)) {
		var entry struct {
			ID string `json:"id"`
		}
		if json.Unmarshal([]byte(line), &entry) == nil && privateIDs[entry.ID] != "" {
			own.WriteString(strings.ReplaceAll(line, entry.ID, privateIDs[entry.ID]) + "\n")
		}
	}
	return im.mergeNote(codexNames, own.String())
}

// parseCodexHeader reads the payload of the first line only as far as the ID and the working directory.
// The model's instructions follow them, and would make the first look at thousands of rollouts slow.
func parseCodexHeader(content io.Reader) header {
	decoder := json.NewDecoder(io.LimitReader(content, maxLineSize))
	var found header
	readFields(decoder, func(key string) bool {
		if key != "payload" {
			return decoder.Decode(new(json.RawMessage)) == nil
		}
		readFields(decoder, func(key string) bool {
			var value any
			err := decoder.Decode(&value)
			switch key {
			case "id":
				found.ID, _ = value.(string)
			case "cwd":
				found.Directory, _ = value.(string)
			}
			return err == nil && (found.ID == "" || found.Directory == "")
		})
		return false
	})
	if found.ID == "" || found.Directory == "" {
		return header{}
	}
	return found
}

// readFields calls field with each key of the decoder's next object until it returns false.
// field must consume the key's value.
func readFields(decoder *json.Decoder, field func(key string) bool) {
	opening, err := decoder.Token()
	if err != nil || opening != json.Delim('{') {
		return
	}
	for {
		token, err := decoder.Token()
		key, isKey := token.(string)
		if err != nil || !isKey || !field(key) {
			return
		}
	}
}
