package query

import "github.com/sandboxfs/sandboxfs/internal/base/hostpath"

// Place is a root and the working directory in it, against which the paths of a query are resolved.
type Place = hostpath.Place

// PlaceIn finds this process's place in a root.
func PlaceIn(root string) Place { return hostpath.PlaceIn(root) }
