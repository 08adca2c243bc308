package history

import (
	"time"

	"github.com/sandboxfs/sandboxfs/index"
	"github.com/sandboxfs/sandboxfs/internal/setting"
	"github.com/sandboxfs/sandboxfs/policy"
	"github.com/sandboxfs/sandboxfs/policy/guard"
)

// Limits bound what is kept.
type Limits struct {
	MaxFileSize int64 `json:"max_file_size"`
	// MaxSize is for all the sessions of one root together.
	MaxSize int64         `json:"max_size"`
	Keep    time.Duration `json:"keep_ns"`
}

// Settings are a policy's history key.
type Settings struct {
	Limits
	// Required refuses a change that cannot be kept.
	Required bool
	exclude  []index.Pattern
	excluded *index.Index
}

// ReadSettings lays a policy's history keys over the user's own, and those over the defaults.
func ReadSettings(own setting.Value, p *policy.Policy) (Settings, error) {
	s := Settings{Limits: Limits{MaxFileSize: 50 << 20, MaxSize: 2 << 30, Keep: 7 * 24 * time.Hour}}
	for _, section := range append([]policy.Section{{Value: own}}, p.History...) {
		if err := s.read(section.Value, section.Untrusted); err != nil {
			return s, err
		}
	}
	return s, nil
}

// read lets an untrusted file neither keep less nor fill the disk.
func (s *Settings) read(v setting.Value, untrusted bool) error {
	readers := []struct {
		key  string
		read func(setting.Value) error
	}{
		{"max_file_size", amountInto(&s.MaxFileSize, setting.ParseSize)},
		{"max_size", amountInto(&s.MaxSize, setting.ParseSize)},
		{"keep", amountInto(&s.Keep, setting.ParseDuration)},
		{"exclude", s.readExclude},
		{"required", s.readRequired},
	}
	var keys []string
	for _, r := range readers {
		keys = append(keys, r.key)
	}
	fields, err := v.Fields(keys...)
	if err != nil {
		return err
	}
	for _, r := range readers {
		if field := fields[r.key]; !field.Given() {
			continue
		} else if untrusted && r.key != "required" {
			return field.Errorf("history's %s cannot be set here. %v", r.key, guard.ErrMayOnlyNarrow)
		} else if err := r.read(field); err != nil {
			return err
		}
	}
	return nil
}

func amountInto[T any](field *T, parse func(string) (T, error)) func(setting.Value) error {
	return func(v setting.Value) error {
		text, err := v.Text()
		if err != nil {
			return err
		}
		if *field, err = parse(text); err != nil {
			return v.Errorf("%v", err)
		}
		return nil
	}
}

func (s *Settings) readExclude(v setting.Value) error {
	patterns, err := v.Patterns(new(setting.PatternBudget))
	for _, p := range patterns {
		s.exclude = append(s.exclude, p.WithBeneath())
	}
	s.excluded = index.New(s.exclude)
	return err
}

func (s *Settings) readRequired(v setting.Value) error {
	required, err := v.Bool()
	s.Required = s.Required || required
	return err
}

func (s *Settings) excludes(path string) bool {
	var ids [8]int32
	return s.excluded != nil && path != "." && len(s.excluded.Match(path, ids[:0])) > 0
}
