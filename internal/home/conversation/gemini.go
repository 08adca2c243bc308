package conversation

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Gemini CLI keeps tmp/NAME/chats/session-TIME-SHORTID.jsonl and tmp/NAME/memory/, and resumes by a time inside
// each transcript. The marker tmp/NAME/.project_root holds the working directory. Gemini rebuilds projects.json
// from the markers, so that file, which names every project, is not copied.
const (
	geminiMarker        = ".project_root"
	maxGeminiMarkerSize = 8 << 10
	geminiShortIDLength = 8
)

func importGemini(im *importer) error {
	projects, err := im.host.list("tmp")
	if err != nil {
		return err
	}
	for _, project := range projects {
		directory := path.Join("tmp", project.Name())
		marker, err := im.host.read(path.Join(directory, geminiMarker), maxGeminiMarkerSize)
		owner := strings.TrimSpace(string(marker))
		if err == nil && im.owns(owner) {
			im.report(directory, im.importGeminiProject(directory, owner))
		}
	}
	return nil
}

func (im *importer) importGeminiProject(hostDirectory, owner string) error {
	privateDirectory, err := claimGeminiDirectory(im.Private, hostDirectory, owner)
	if err != nil {
		return err
	}
	entries, err := im.host.list(path.Join(hostDirectory, "chats"))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasPrefix(entry.Name(), "session-") {
			continue
		}
		name := path.Join(hostDirectory, "chats", entry.Name())
		id := im.readHeader(name, parseGeminiHeader).ID
		if id != "" {
			_, err := im.importTranscript(geminiTranscript(hostDirectory, privateDirectory, entry.Name(), id))
			im.report(name, err)
		}
	}
	return im.importNotes(path.Join(hostDirectory, "memory"), path.Join(privateDirectory, "memory"))
}

func geminiTranscript(hostDirectory, privateDirectory, name, hostID string) transcript {
	hostPath := path.Join(hostDirectory, "chats", name)
	return transcript{
		key:      hostPath,
		id:       hostID,
		hostPath: hostPath,
		privatePath: func(id string) string {
			if id == hostID {
				return path.Join(privateDirectory, "chats", name)
			}
			extension := path.Ext(name)
			stem := strings.TrimSuffix(name, "-"+hostID[:geminiShortIDLength]+extension)
			return path.Join(privateDirectory, "chats", stem+"-"+id[:geminiShortIDLength]+extension)
		},
		attachments: func(id string) map[string]string {
			directories := map[string]string{}
			for _, prefix := range []string{"/", "/chats/", "/tool-outputs/session-"} {
				directories[hostDirectory+prefix+hostID] = privateDirectory + prefix + id
			}
			return directories
		},
	}
}

// claimGeminiDirectory returns the private directory that is marked as owner's, and marks one if there is none.
// Gemini hands out names in the order of first use, so the name inside may differ from the host's.
func claimGeminiDirectory(private *os.Root, preferred, owner string) (string, error) {
	for _, name := range listPrivate(private, "tmp") {
		marker, err := readPrivate(private, path.Join("tmp", name, geminiMarker), maxGeminiMarkerSize)
		if err == nil && strings.TrimSpace(string(marker)) == owner {
			return path.Join("tmp", name), nil
		}
	}
	for attempt := range 100 {
		directory := preferred
		if attempt > 0 {
			directory = fmt.Sprintf("%s-%d", preferred, attempt)
		}
		if err := private.MkdirAll(directory, 0o700); err != nil {
			return "", err
		}
		marker, err := private.OpenFile(path.Join(directory, geminiMarker), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		_, err = marker.WriteString(owner)
		return directory, errors.Join(err, marker.Close())
	}
	return "", errors.New("the private folder has no free name for it")
}

// parseGeminiHeader reads the first JSON value: the first line of a .jsonl file, or all of an older .json file.
func parseGeminiHeader(content io.Reader) header {
	var first struct {
		ID string `json:"sessionId"`
	}
	err := json.NewDecoder(io.LimitReader(content, maxLineSize)).Decode(&first)
	if err != nil || !isUUID(first.ID) {
		return header{}
	}
	return header{ID: first.ID}
}
