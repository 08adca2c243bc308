package patch

import (
	"cmp"
	"io"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

// side is one version of a file as git sees it. mode is "" if the file is absent, or of a type that git does not track.
type side struct {
	path, mode string
	version    *history.Version
}

// sidePair is the two versions that one section of a patch compares.
type sidePair struct{ before, after side }

func sideOf(path quote.Text, v *history.Version) side {
	s := side{path: string(path), version: v}
	if v == nil {
		return s
	}
	switch {
	case v.Type == history.TypeSymlink:
		s.mode = "120000"
	case v.Type == history.TypeFile && v.Executable:
		s.mode = "100755"
	case v.Type == history.TypeFile:
		s.mode = "100644"
	}
	return s
}

func sidesOf(d *history.Difference) (before, after side) {
	return sideOf(cmp.Or(d.From, d.Path), d.Old), sideOf(d.Path, d.New)
}

// read returns up to limit bytes of a file's content, or a symlink's target.
func (s side) read(limit int64) ([]byte, error) {
	if s.mode == "" {
		return nil, nil
	}
	if s.version.Type == history.TypeSymlink {
		return []byte(s.version.Target), nil
	}
	file, err := s.version.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return io.ReadAll(io.LimitReader(file, limit))
}
