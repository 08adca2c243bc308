package home

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// firstSet names the set of layers that a run uses if it is free. A parallel run gets a set of its own, which overlays this one.
const firstSet = "0"

// SharedLayer is the layer that lies beneath this run's own, or "" if this run has the first set.
func (s *Store) SharedLayer(layer string) string {
	if filepath.Base(s.layerSet.Name()) == firstSet {
		return ""
	}
	return filepath.Join(s.layers, firstSet, filepath.Base(layer))
}

// MergeLayers moves what parallel runs have put in their layers into the first set. Call it within [Store.IfLastRun].
func (s *Store) MergeLayers() (err error) {
	sets, _ := os.ReadDir(s.layers) // Open has made it
	for _, set := range sets {
		if set.Name() == firstSet {
			continue
		}
		layers, _ := os.ReadDir(filepath.Join(s.layers, set.Name()))
		for _, layer := range layers {
			if !isLegacyLayer(layer.Name()) {
				from := filepath.Join(s.layers, set.Name(), layer.Name())
				to := filepath.Join(s.layers, firstSet, layer.Name())
				err = errors.Join(err, mergeLayer(from, to))
			}
		}
	}
	return err
}

func mergeLayer(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	if err := ignoreAbsent(mergeUpper(filepath.Join(from, "upper"), filepath.Join(to, "upper"))); err != nil {
		return err
	}
	return removeTree(from)
}

// mergeUpper moves an entry of one overlay's upper directory on top of the same entry in another's.
// No sandbox is running, so neither changes meanwhile.
func mergeUpper(from, to string) error {
	newer, err := os.Lstat(from)
	if err != nil {
		return err
	}
	if newer.IsDir() {
		// Moving a directory needs write permission on it, and Go's module cache makes its directories read-only.
		if err := os.Chmod(from, 0o700); err != nil {
			return err
		}
	}
	older, err := os.Lstat(to)
	switch {
	case err != nil:
		err = os.Rename(from, to)
	case older.IsDir() && newer.IsDir() && !isOpaque(from):
		err = mergeEntries(from, to)
	default:
		err = replace(from, to)
	}
	if err == nil && newer.IsDir() {
		err = os.Chmod(to, newer.Mode())
	}
	return err
}

func mergeEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	err = errors.Join(err, os.Chmod(to, 0o700))
	for _, entry := range entries {
		err = errors.Join(err, mergeUpper(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
	}
	return err
}

func replace(from, to string) error {
	if err := removeTree(to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// isOpaque reports whether a folder was removed and made again, so that overlayfs shows nothing from beneath it.
func isOpaque(dir string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(dir, "user.overlay.opaque", value[:])
	return err == nil && n == 1 && value[0] == 'y'
}
