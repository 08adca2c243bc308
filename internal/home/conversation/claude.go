package conversation

import (
	"bufio"
	"encoding/json"
	"io"
	"path"
	"strings"
	"unicode/utf16"
)

// Claude Code keeps projects/NAME/ID.jsonl and projects/NAME/memory/, and resumes the transcript modified last.
// NAME is the working directory with a dash for each character that is no letter or digit, so /a/b-c and /a/b/c
// share one. Only a transcript itself says where it was started.

// maxClaudeName is the length at which Claude Code cuts NAME and appends a hash.
const maxClaudeName = 200

// maxLineSize bounds a line that is read in search of a header. A first prompt can hold images.
const maxLineSize = 64 << 20

func importClaude(im *importer) error {
	projects, err := im.host.list("projects")
	if err != nil {
		return err
	}
	rootName := claudeName(im.Root)
	for _, project := range projects {
		if project.IsDir() && strings.HasPrefix(project.Name(), rootName) {
			directory := path.Join("projects", project.Name())
			im.report(directory, im.importClaudeProject(directory))
		}
	}
	return nil
}

func (im *importer) importClaudeProject(directory string) error {
	entries, err := im.host.list(directory)
	if err != nil {
		return err
	}
	usedByRoot := path.Base(directory) == claudeName(im.Root)
	usedByOthers := false
	for _, entry := range entries {
		id, isTranscript := strings.CutSuffix(entry.Name(), ".jsonl")
		if !isTranscript || !isUUID(id) || !entry.Type().IsRegular() {
			continue
		}
		name := path.Join(directory, entry.Name())
		started := im.readHeader(name, parseClaudeHeader).Directory
		if im.owns(started) {
			usedByRoot = true
			_, err := im.importTranscript(claudeTranscript(directory, id))
			im.report(name, err)
		} else if started != "" && strings.HasPrefix(path.Base(directory), claudeName(started)) {
			usedByOthers = true
		}
	}
	// Memory does not say which project it is about, so it stays out if another project shares the name.
	if !usedByRoot || usedByOthers {
		return nil
	}
	memory := path.Join(directory, "memory")
	return im.importNotes(memory, memory)
}

func claudeTranscript(directory, hostID string) transcript {
	return transcript{
		key:      path.Join(directory, hostID),
		id:       hostID,
		hostPath: path.Join(directory, hostID+".jsonl"),
		privatePath: func(id string) string {
			return path.Join(directory, id+".jsonl")
		},
		attachments: func(id string) map[string]string {
			return map[string]string{
				path.Join(directory, hostID): path.Join(directory, id),
				path.Join("tasks", hostID):   path.Join("tasks", id),
			}
		},
	}
}

// claudeName returns Claude Code's name for a working directory, without the hash that ends a long one.
func claudeName(directory string) string {
	var name []byte
	for _, unit := range utf16.Encode([]rune(directory)) {
		if 'a' <= unit && unit <= 'z' || 'A' <= unit && unit <= 'Z' || '0' <= unit && unit <= '9' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	return string(name[:min(len(name), maxClaudeName)])
}

// parseClaudeHeader takes the working directory from the first line that has one.
func parseClaudeHeader(content io.Reader) header {
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxLineSize)
	for lines.Scan() {
		var line struct {
			Directory string `json:"cwd"`
		}
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Directory != "" {
			return header{Directory: line.Directory}
		}
	}
	return header{}
}
