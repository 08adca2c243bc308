package history

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/policy"
)

// DefaultKeep is how long a history stays after its session.
const DefaultKeep = 7 * 24 * time.Hour

// Limits bound a history's size and age. A size of 0 means that only the disk limits it.
type Limits struct {
	MaxFileSize int64 `json:"max_file_size"`
	// MaxSize is for all the sessions of one root together.
	MaxSize int64         `json:"max_size"`
	Keep    time.Duration `json:"keep_ns"`
}

func (l Limits) checkFileSize(size int64) error {
	if l.MaxFileSize == 0 || size <= l.MaxFileSize {
		return nil
	}
	return fmt.Errorf("at %s it is over history's max_file_size of %s", strictyaml.SizeText(size), strictyaml.SizeText(l.MaxFileSize))
}

// Response is what happens to a change that could not be undone. A greater value is stricter.
type Response uint8

// The responses.
const (
	Allow Response = iota
	Ask
	Refuse
)

// Settings hold the values under a policy's history key.
type Settings struct {
	Limits
	// WhenLost is the response to a change that would destroy content which cannot be backed up.
	WhenLost Response
	exclude  []index.Pattern
	excluded *index.Index
}

// ReadSettings starts from the defaults, applies the user's own settings, and then the history sections of the policy.
func ReadSettings(own strictyaml.Value, sections []policy.Section) (Settings, error) {
	s := Settings{Limits: Limits{Keep: DefaultKeep}, WhenLost: Ask}
	for _, section := range append([]policy.Section{{Value: own}}, sections...) {
		if err := s.read(&section); err != nil {
			return s, err
		}
	}
	return s, nil
}

// read applies one history section. An untrusted file may set only "required", so it can neither reduce what is kept nor fill the
// disk.
func (s *Settings) read(section *policy.Section) error {
	readers := []struct {
		key  string
		read func(strictyaml.Value) error
	}{
		{"max_file_size", amountReader(&s.MaxFileSize, strictyaml.ParseSize)},
		{"max_size", amountReader(&s.MaxSize, strictyaml.ParseSize)},
		{"keep", amountReader(&s.Keep, strictyaml.ParseDuration)},
		{"exclude", s.readExclude},
		{"required", func(v strictyaml.Value) error { return s.readRequired(v, section) }},
	}
	var keys []string
	for _, r := range readers {
		keys = append(keys, r.key)
	}
	fields, err := section.Value.Fields(keys...)
	if err != nil {
		return err
	}
	for _, r := range readers {
		field := fields[r.key]
		if !field.Given() {
			continue
		}
		if r.key != "required" {
			if err := section.Loosens(field, "sets history's "+r.key); err != nil {
				return err
			}
		}
		if err := r.read(field); err != nil {
			return err
		}
	}
	return nil
}

func amountReader[T any](field *T, parse func(string) (T, error)) func(strictyaml.Value) error {
	return func(v strictyaml.Value) error { return strictyaml.ReadAmount(v, field, parse) }
}

func (s *Settings) readExclude(v strictyaml.Value) error {
	patterns, err := v.Patterns(new(strictyaml.PatternBudget))
	for _, p := range patterns {
		s.exclude = append(s.exclude, p.WithBeneath())
	}
	s.excluded = index.New(s.exclude)
	return err
}

// readRequired applies the "required" key. True in any file wins, and false counts only in a trusted file.
func (s *Settings) readRequired(v strictyaml.Value, section *policy.Section) error {
	required, err := v.Bool()
	if required {
		s.WhenLost = Refuse
	} else if section.IsTrusted() && s.WhenLost == Ask {
		s.WhenLost = Allow
		err = cmp.Or(err, section.Loosens(v, "lets a change go ahead that cannot be undone"))
	}
	return err
}

func (s *Settings) excludes(path string) bool {
	var ids [8]int32
	return s.excluded != nil && path != "." && len(s.excluded.Match(path, ids[:0])) > 0
}
