package learn

import (
	"maps"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// The rights are the narrowest names that pass each operation through a whitelist.
var (
	read      = groups.Of("read")
	list      = groups.Of("list_dir")
	edit      = groups.Of("edit")
	write     = groups.Of("write", "edit") // a whitelist's write passes an edit too
	appendTo  = groups.Of("append")
	createDir = groups.Of("create_dir")
	remove    = groups.Of("delete")
	move      = groups.Of("move")
	link      = groups.Of("link")
)

// node is a path that the run used, or a folder above one.
type node struct {
	name, path string
	depth      int
	parent     *node
	children   map[string]*node
	needs      groups.Set
	// listed is apart from needs, since a listing takes a right on the entries.
	listed, folder bool
	// fresh says that the run made it where nothing was, and gone that it did not keep it.
	fresh, gone bool
	// exclusive says that it was made in a way that fails on a taken name, as random names are.
	exclusive bool
	// became is the name that it was renamed to.
	became string
	// paired marks an end of a rename or link.
	paired bool
	// whole is the reason to treat all that is beneath it as one, if there is any.
	whole string
	// uniform are the rights that all beneath it took, and flat those that all its own files did.
	uniform, flat groups.Set
	// files counts those beneath it that were there before the run.
	files int
}

// at finds or adds the node of a clean path beneath the root n.
func (n *node) at(path string) *node {
	if path == "." {
		return n
	}
	end := -1
	for name := range strings.SplitSeq(path, "/") {
		end += 1 + len(name)
		child := n.children[name]
		if child == nil {
			if n.children == nil {
				n.children = map[string]*node{}
			}
			child = &node{name: name, path: path[:end], depth: n.depth + 1, parent: n}
			n.children[name], n.folder = child, true
		}
		n = child
	}
	return n
}

func (n *node) sorted() []*node {
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// made notes that the name has been filled, before the rights for that are added.
func (n *node) made(exclusive bool) {
	if n.needs == 0 && !n.listed && n.children == nil {
		n.fresh, n.exclusive = true, exclusive
	}
	n.gone = false
}

// total is every right that was taken at or beneath n.
func (n *node) total() groups.Set {
	rights := n.needs
	if n.listed {
		rights |= list
	}
	for _, child := range n.children {
		rights |= child.total()
	}
	return rights
}

// anyEntry is a path in n that only a * matches, as no name is so long or holds a zero byte.
func anyEntry(dir string) string { return vfs.Join(dir, strings.Repeat("\x00", 256)) }
