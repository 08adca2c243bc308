package conversation

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/google/uuid"
	"github.com/klauspost/compress/zstd"
)

// compressedSuffix ends the name of a transcript that the agent has compressed. Its copy is not compressed.
const compressedSuffix = ".zst"

// header is what the start of a transcript says about it. It never changes.
type header struct {
	ID        string `json:"id,omitempty"`
	Directory string `json:"directory,omitempty"`
}

// transcript is a conversation of the root that the host keeps in one file.
type transcript struct {
	// key names the conversation in the records. It stays the same if the agent moves the file.
	key      string
	id       string
	hostPath string
	// privatePath returns the place for a copy that has the given ID.
	privatePath func(id string) string
	// attachments, if set, maps the host's directories of files that the transcript refers to, such as
	// long tool results, to their places for a copy that has the given ID.
	attachments func(id string) map[string]string
	// inUse, if set, reports whether an agent in the sandbox holds the copy with the given ID open.
	inUse func(id string) bool
}

// hostFile is an open file of the host's.
type hostFile struct {
	*os.File
	info fs.FileInfo
}

// read calls consume with the file's content from its start, decompressed if need be.
// It leaves out whatever an agent has appended since the file was opened.
func (f hostFile) read(consume func(io.Reader) error) error {
	content := io.NewSectionReader(f, 0, f.info.Size())
	if !strings.HasSuffix(f.Name(), ".jsonl"+compressedSuffix) {
		return consume(content)
	}
	decoder, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer decoder.Close()
	return consume(decoder)
}

func (f hostFile) digest() (string, error) {
	hash := sha256.New()
	err := f.read(func(content io.Reader) error {
		_, err := io.Copy(hash, content)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// readHeader returns the header of a host transcript. The header is empty if parse finds none,
// as in a file that the agent has only just created.
func (im *importer) readHeader(name string, parse func(io.Reader) header) header {
	found, cached := im.records.Headers[name]
	if cached {
		return found
	}
	file, info, err := im.host.open(name)
	if err != nil {
		return header{}
	}
	defer closeReader(file)
	_ = hostFile{File: file, info: info}.read(func(content io.Reader) error {
		found = parse(content)
		return nil
	})
	if found != (header{}) {
		im.records.Headers[name] = found
	}
	return found
}

// importTranscript brings the copy of a transcript up to date. It returns the copy's path if it wrote one.
func (im *importer) importTranscript(t transcript) (string, error) {
	file, info, err := im.host.open(t.hostPath)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	defer closeReader(file)
	source := hostFile{File: file, info: info}

	last, imported := im.records.Copies[t.key]
	version := t.hostPath + ":" + fileVersion(info)
	if last.HostVersion == version {
		return "", nil
	}
	digest, err := source.digest()
	if err != nil {
		return "", err
	}
	if !imported {
		// A file that is there without a record is a copy from an interrupted import, or else the sandbox's own.
		last = copyRecord{ID: t.id, Path: t.privatePath(t.id)}
		if privateVersion(im.Private, last.Path) == fileVersion(info) {
			last.PrivateVersion = fileVersion(info)
		}
	}
	replaceable := privateVersion(im.Private, last.Path) == last.PrivateVersion
	if t.inUse != nil && t.inUse(last.ID) {
		replaceable = false
	}
	if digest == last.Digest && !replaceable {
		// The host has only touched, moved or compressed the file.
		last.HostVersion = version
		im.records.Copies[t.key] = last
		return "", nil
	}

	next := copyRecord{ID: last.ID, HostVersion: version, Digest: digest}
	if !replaceable {
		next.ID = uuid.NewString()
	}
	next.Path = t.privatePath(next.ID)
	next.PrivateVersion, err = im.copyFile(source, next.Path, t.id, next.ID)
	if err != nil {
		return "", err
	}
	im.records.Copies[t.key] = next
	if replaceable && last.Path != next.Path {
		if err := im.Private.Remove(last.Path); err != nil {
			return next.Path, err
		}
	}
	if t.attachments != nil {
		for hostDirectory, privateDirectory := range t.attachments(next.ID) {
			im.report(hostDirectory, im.copyAttachments(hostDirectory, privateDirectory, t.id, next.ID))
		}
	}
	return next.Path, nil
}

func (im *importer) copyAttachments(hostDirectory, privateDirectory, hostID, privateID string) error {
	names, err := im.host.walk(hostDirectory)
	if err != nil {
		return err
	}
	for _, name := range names {
		file, info, err := im.host.open(path.Join(hostDirectory, name))
		if err != nil {
			return err
		}
		target := path.Join(privateDirectory, name)
		existing, statErr := im.Private.Lstat(target)
		if statErr != nil || existing.ModTime().Before(info.ModTime()) {
			_, err = im.copyFile(hostFile{File: file, info: info}, target, hostID, privateID)
		}
		closeReader(file)
		if err != nil {
			return err
		}
	}
	return nil
}

// copyFile copies source to target with privateID in place of hostID, and returns the copy's version.
func (im *importer) copyFile(source hostFile, target, hostID, privateID string) (string, error) {
	return writePrivate(im.Private, target, source.info.ModTime(), func(w io.Writer) error {
		return source.read(func(content io.Reader) error {
			if hostID == privateID {
				_, err := io.Copy(w, content)
				return err
			}
			return copyReplacing(w, content, []byte(hostID), []byte(privateID))
		})
	})
}

func copyReplacing(w io.Writer, r io.Reader, old, replacement []byte) error {
	lines := bufio.NewReader(r)
	for {
		line, readErr := lines.ReadBytes('\n')
		if _, err := w.Write(bytes.ReplaceAll(line, old, replacement)); err != nil {
			return err
		}
		if readErr == io.EOF {
			return nil
		}
		if readErr != nil {
			return readErr
		}
	}
}

// isUUID reports whether id has the usual form of a UUID, which also makes it safe as a file's name.
func isUUID(id string) bool {
	return len(id) == 36 && uuid.Validate(id) == nil
}
