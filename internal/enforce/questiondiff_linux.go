package enforce

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/authz"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/history/patch"
)

const (
	// maxDiffInput bounds each of the two files that are compared, and maxDiffText the diff that a request carries.
	maxDiffInput = 4 << 20
	maxDiffText  = 64 << 10
)

// addDiff shows what a rename would do to the content at its new name, if that is what is asked about. A yes is then for that content.
func (e *Enforcer) addDiff(q *question, m *authz.Move) {
	isSave := m.IsSave() || m.IsOwnTemp && m.Replaces == nil
	if !isSave || m.IsExchange {
		return
	}
	next, ok := e.contentForDiff(m.From)
	difference := history.Difference{Path: quote.Text(m.To), Status: history.Added, New: versionOf(next)}
	if ok && m.Replaces != nil {
		var old []byte
		old, ok = e.contentForDiff(m.To)
		difference.Status = history.Modified
		difference.Old = versionOf(old)
	}
	if !ok {
		return
	}
	p, err := patch.Make(&difference)
	if err != nil || len(p.Sections) == 0 || p.Sections[0].Hunks == "" {
		return
	}
	hunks := p.Sections[0].Hunks
	if len(hunks) > maxDiffText {
		cut := strings.LastIndexByte(hunks[:maxDiffText], '\n') + 1
		hunks = hunks[:cut] + fmt.Sprintf("@@ and %d more lines\n", strings.Count(hunks[cut:], "\n"))
	}
	q.Diff = quote.Text(hunks)
	q.Content = fmt.Sprintf("%x", sha256.Sum256(next))
}

func (e *Enforcer) contentForDiff(path string) (content []byte, ok bool) {
	file, size, err := e.tree.OpenContent(path)
	if err != nil {
		return nil, false
	}
	defer file.Close() //nolint:errcheck // only read
	if size > maxDiffInput {
		return nil, false
	}
	content, err = io.ReadAll(io.LimitReader(file, size))
	return content, err == nil
}

func versionOf(content []byte) *history.Version {
	return &history.Version{
		Type: history.TypeFile,
		Size: int64(len(content)),
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil },
	}
}
