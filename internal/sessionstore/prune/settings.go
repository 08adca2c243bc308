// Package prune bounds the state directory: it removes the histories, logs and cache layers that have expired or are over their size.
//
// It never removes what a live session uses, a log that --log placed, or the private home of a root that still exists.
package prune

import (
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
	"github.com/sandboxfs/sandboxfs/internal/history"
)

// Settings are the key prune in the user's config.yaml.
type Settings struct {
	// Keep is how long a log stays after its session, and a layer after its root's last run.
	Keep time.Duration
	// MaxLogSize and MaxLayerSize are for all roots together.
	MaxLogSize, MaxLayerSize int64
}

// ReadSettings parses the "prune" key, with defaults for what it leaves out.
func ReadSettings(v strictyaml.Value) (Settings, error) {
	s := Settings{Keep: history.DefaultKeep, MaxLogSize: 512 << 20, MaxLayerSize: 20 << 30}
	fields, err := v.Fields("keep", "max_log_size", "max_layer_size")
	if err == nil {
		err = strictyaml.ReadAmount(fields["keep"], &s.Keep, strictyaml.ParseDuration)
	}
	if err == nil {
		err = strictyaml.ReadAmount(fields["max_log_size"], &s.MaxLogSize, strictyaml.ParseSize)
	}
	if err == nil {
		err = strictyaml.ReadAmount(fields["max_layer_size"], &s.MaxLayerSize, strictyaml.ParseSize)
	}
	return s, err
}

// Options say how to prune.
type Options struct {
	Settings
	// KeepHistory, if not nil, overrides the retention time stored with each history.
	KeepHistory *time.Duration
	DryRun      bool
	// Report, if not nil, is called for each item that is removed.
	Report func(Item)
}

// Item is one thing that is removed.
type Item struct {
	// Kind is history, log, session, layers or home.
	Kind string
	// Name is a session's id, or a root.
	Name   string
	Size   int64
	Reason string
}
