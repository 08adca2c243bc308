package model

import (
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// drawPath mostly gives an entry of one of these kinds, or of any kind if there are none.
func (w *world) drawPath(d dice, kinds ...reference.Kind) string {
	var fitting []string
	for _, name := range w.paths {
		if name != "." && (len(kinds) == 0 || slices.Contains(kinds, w.state.Tree[name].Kind)) {
			fitting = append(fitting, name)
		}
	}
	if len(fitting) == 0 || d.oneIn(10) {
		return path.Join(pick(d, w.paths...), pick(d, names...))
	}
	return pick(d, fitting...)
}

// deepest keeps trees where the patterns differ.
const deepest = 3

// drawPlace mostly gives a free name in a folder, and favours the top, where the patterns are.
func (w *world) drawPlace(d dice) (name string) {
	for range 3 {
		dir := w.drawPath(d, reference.Folder, reference.Folder, reference.Symlink)
		if w.state.Tree[dir].Kind != reference.Folder && !d.oneIn(4) || d.oneIn(3) {
			dir = path.Dir(dir)
		}
		for strings.Count(dir, "/") >= deepest {
			dir = path.Dir(dir)
		}
		if name = path.Join(dir, pick(d, names...)); w.state.Tree[name].Kind == reference.Absent {
			break
		}
	}
	return name
}

// drawSource favours the files that have rules of their own: open, linked and scratch ones.
func (w *world) drawSource(d dice) string {
	var special []string
	for _, name := range w.paths {
		entry := w.state.Tree[name]
		if _, scratch := w.state.Scratch[entry.Inode]; scratch || w.isOpen(entry.Inode) || entry.Kind == reference.File && entry.Links > 1 {
			special = append(special, name)
		}
	}
	if len(special) > 0 && d.oneIn(3) {
		return pick(d, special...)
	}
	return w.drawPath(d)
}
