package audit

import (
	"slices"
	"strings"
)

// Flags say how an operation was done, where that changes the checks that it takes.
type Flags uint16

// The flags.
const (
	Reads     Flags = 1 << iota // opened to read
	Edits                       // opened to write anywhere, or to truncate
	Appends                     // opened with O_APPEND
	Exclusive                   // created with O_EXCL
	Folder                      // the path is a folder
	Saves                       // a regular file was renamed over another
	Replaces                    // a rename took the place of anything else
	Exchanges                   // a rename swapped its two names
	Linked                      // what was renamed is a symlink or the like, or has another name
)

// flagNames is in the order of the bits.
var flagNames = []string{"read", "edit", "append", "exclusive", "folder", "save", "replace", "exchange", "linked"}

// If returns f if the condition holds, and no flags otherwise.
func (f Flags) If(holds bool) Flags {
	if holds {
		return f
	}
	return 0
}

// Has reports whether any of other is set.
func (f Flags) Has(other Flags) bool { return f&other != 0 }

func (f Flags) String() string {
	var names []string
	for bit := 0; f>>bit != 0 && bit < len(flagNames); bit++ {
		if f.Has(1 << bit) {
			names = append(names, flagNames[bit])
		}
	}
	return strings.Join(names, ",")
}

// UnmarshalText ignores unknown names, which a later version may have added.
func (f *Flags) UnmarshalText(text []byte) error {
	*f = 0
	for name := range strings.SplitSeq(string(text), ",") {
		if bit := slices.Index(flagNames, name); bit >= 0 {
			*f |= 1 << bit
		}
	}
	return nil
}
