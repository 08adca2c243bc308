// Package policytest tests a policy against a file of expected verdicts:
//
//   - path: [originals/a.csv, originals/new.csv]
//     allow: [read, search]
//     deny: [mutate-content, delete]
//
// It decides nothing itself. The verdicts are those that inspect reports.
package policytest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/audit"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

const maxBytes = 4 << 20

var verdicts = []string{audit.Allow, audit.Ask, audit.Deny}

// Entry is some paths, and what is expected of each.
type Entry struct {
	paths []path
	wants map[string]want // by group or tool
}

type path struct {
	name string
	at   strictyaml.Value
}

type want struct {
	verdict string
	at      strictyaml.Value
}

// Load reads a file of expectations. One that expects nothing is an error, as it could never fail.
func Load(file string) ([]Entry, error) {
	data, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the expectations %s: %w", quote.Single(file), err)
	}
	top, err := strictyaml.Parse(file, data)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, item := range top.List() {
		entry, err := parseEntry(item)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, top.Errorf("the file expects nothing; write a list, as in - {path: id_rsa, deny: read}")
	}
	return entries, nil
}

func read(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; split it", maxBytes>>20)
	}
	return data, errors.Unwrap(err)
}

func parseEntry(v strictyaml.Value) (Entry, error) {
	e := Entry{wants: map[string]want{}}
	fields, err := v.Fields(append([]string{"path"}, verdicts...)...)
	if err != nil {
		return e, err
	}
	for _, item := range fields["path"].List() {
		name, err := item.Text()
		if err != nil {
			return e, err
		} else if !filepath.IsLocal(name) {
			return e, item.Errorf("%.100q is not a path in the root; write it relative to the root, which is .", name)
		}
		e.paths = append(e.paths, path{name, item})
	}
	for _, verdict := range verdicts {
		if err := e.addWants(verdict, fields[verdict]); err != nil {
			return e, err
		}
	}
	switch {
	case len(e.paths) == 0:
		return e, v.Errorf("this entry has no path; add one, as in path: src/main.go, or remove a stray -")
	case len(e.wants) == 0:
		return e, v.Errorf("this entry expects nothing; give it allow, ask or deny")
	}
	return e, nil
}

func (e *Entry) addWants(verdict string, names strictyaml.Value) error {
	if names.Given() && len(names.List()) == 0 {
		return names.Errorf("no group or tool is named; write a list, as in [read, search], or remove the key")
	}
	for _, item := range names.List() {
		name, err := item.OneOf("group or tool", groups.All.Names()...)
		if err != nil {
			return err
		}
		if earlier, ok := e.wants[name]; ok && earlier.verdict != verdict {
			return item.Errorf("%s is also under %s, at %s; keep one", name, earlier.verdict, earlier.at.Source())
		}
		e.wants[name] = want{verdict, item}
	}
	return nil
}
