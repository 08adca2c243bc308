package patch

import (
	"cmp"
	"io"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

// side is a version as git sees it. Its mode is "" for what git does not track.
type side struct {
	path, mode string
	version    *history.Version
}

func sideOf(path quote.Text, v *history.Version) side {
	s := side{path: string(path), version: v}
	switch {
	case v == nil:
	case v.Type == "symlink":
		s.mode = "120000"
	case v.Type == "file" && v.Executable:
		s.mode = "100755"
	case v.Type == "file":
		s.mode = "100644"
	}
	return s
}

func sidesOf(d *history.Difference) (before, after side) {
	return sideOf(cmp.Or(d.From, d.Path), d.Old), sideOf(d.Path, d.New)
}

// read gives up to limit bytes.
func (s side) read(limit int64) ([]byte, error) {
	if s.mode == "" {
		return nil, nil
	} else if s.version.Type == "symlink" {
		return []byte(s.version.Target), nil
	}
	file, err := s.version.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, limit))
}
