package audit

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

const sample = `{"v":1,"seq":1,"path":"a"}`

func TestReadKeepsEveryWholeRecord(t *testing.T) {
	for name, c := range map[string]struct {
		log              string
		records, damaged int
	}{
		"empty":            {"", 0, 0},
		"from an editor":   {byteOrderMark + sample + "\r\n\r\n  \n" + sample, 2, 0},
		"torn at the end":  {sample + "\n" + sample[:9], 1, 1},
		"torn by a sharer": {sample[:24] + sample + "\n", 1, 1},
		"not records":      {"null\n{}\n[]\n\x00\x00\n" + sample, 1, 4},
		"too long":         {strings.Repeat("x", 3*maxLine) + "\n" + sample, 1, 1},
	} {
		records := 0
		damaged, err := Read(strings.NewReader(c.log), func(r *Record, raw []byte) error {
			if r.Path == "a" && string(raw) == sample {
				records++
			}
			return nil
		})
		if err != nil || records != c.records || damaged != c.damaged {
			t.Errorf("%s: %d records, %d damaged, %v", name, records, damaged, err)
		}
	}
}

func TestReadStopsAtAnError(t *testing.T) {
	stop := errors.New("stop")
	for _, r := range []io.Reader{strings.NewReader(sample), iotest.ErrReader(stop)} {
		if _, err := Read(r, func(*Record, []byte) error { return stop }); !errors.Is(err, stop) {
			t.Errorf("got %v", err)
		}
	}
}
