package conversation

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// A note is a small text file that both sides may edit, such as a page of an agent's memory of a project.
const maxNoteSize = 4 << 20

// importNotes merges a host directory of notes into a private one.
func (im *importer) importNotes(hostDirectory, privateDirectory string) error {
	names, err := im.host.walk(hostDirectory)
	if err != nil {
		return err
	}
	onHost := map[string]bool{}
	for _, name := range names {
		if path.Ext(name) != ".md" {
			continue
		}
		source := path.Join(hostDirectory, name)
		target := path.Join(privateDirectory, name)
		onHost[target] = true
		text, err := im.host.read(source, maxNoteSize)
		if err == nil {
			err = im.mergeNote(target, strings.ToValidUTF8(string(text), "\uFFFD"))
		}
		im.report(source, err)
	}
	for target := range im.records.Notes {
		if strings.HasPrefix(target, privateDirectory+"/") && !onHost[target] {
			im.report(target, im.removeNote(target))
		}
	}
	return nil
}

// mergeNote applies to the private note whatever the host has changed since the last merge.
func (im *importer) mergeNote(target, hostText string) error {
	base := im.records.Notes[target]
	if hostText == base {
		return nil
	}
	merged := hostText
	privateText, err := readPrivate(im.Private, target, maxNoteSize)
	if err == nil {
		merged = mergeLines(base, hostText, string(privateText))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err = writePrivate(im.Private, target, time.Now(), func(w io.Writer) error {
		_, err := io.WriteString(w, merged)
		return err
	})
	if err != nil {
		return err
	}
	im.records.Notes[target] = hostText
	return nil
}

// removeNote removes a note that the host has removed, unless the sandbox has edited it.
func (im *importer) removeNote(target string) error {
	base := im.records.Notes[target]
	delete(im.records.Notes, target)
	privateText, err := readPrivate(im.Private, target, maxNoteSize)
	if err == nil && string(privateText) == base {
		return im.Private.Remove(target)
	}
	return nil
}

// mergeLines returns the host's text without the lines that the sandbox removed from base,
// followed by the lines that the sandbox added.
func mergeLines(base, host, private string) string {
	if private == base {
		return host
	}
	inBase := lineSet(base)
	inHost := lineSet(host)
	inPrivate := lineSet(private)
	var merged strings.Builder
	for _, line := range splitLines(host) {
		if inPrivate[line] || !inBase[line] {
			merged.WriteString(line + "\n")
		}
	}
	for _, line := range splitLines(private) {
		if !inBase[line] && !inHost[line] {
			merged.WriteString(line + "\n")
		}
	}
	return merged.String()
}

func splitLines(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for _, line := range splitLines(text) {
		set[line] = true
	}
	return set
}
