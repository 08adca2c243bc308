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
	// listed is separate from needs, because listing a folder needs a right on its entries and not on the folder.
	listed, folder bool
	// fresh says that the run created the path where nothing existed, and gone that the run removed it or renamed it away.
	fresh, gone bool
	// exclusive says that the path was created by a call that fails if the name exists, as files with random names are.
	exclusive bool
	// renamedTo is the name that it was renamed to.
	renamedTo string
	// paired marks an end of a rename or link.
	paired bool
	// whole, if not empty, is the reason to cover everything beneath the path with one pattern.
	whole string
	// uniform are the rights that the run used on everything beneath the folder. flat are those that it used on every file
	// directly in it.
	uniform, flat groups.Set
	// files counts the files beneath the path that existed before the run.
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
			n.children[name] = child
			n.folder = true
		}
		n = child
	}
	return n
}

func (n *node) sorted() []*node {
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

// made records that the run created n, and reports whether the name was unused until then. Call it before adding the rights for the creation.
func (n *node) made() (unused bool) {
	unused = n.needs == 0 && !n.listed && n.children == nil
	if unused {
		n.fresh = true
		n.exclusive = false
	}
	n.gone = false
	return unused
}

// madeExclusively is made for a call that fails if the name exists.
func (n *node) madeExclusively() {
	if n.made() {
		n.exclusive = true
	}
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

// anyEntry returns a path in dir that only a * matches, because no real name is so long or holds a zero byte.
func anyEntry(dir string) string { return vfs.Join(dir, strings.Repeat("\x00", 256)) }
