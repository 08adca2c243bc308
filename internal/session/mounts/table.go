// Package mounts reads the mount table, and mounts and unmounts a sandbox for
// the host to see.
package mounts

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Mount is one line of a mountinfo file.
type Mount struct {
	ID uint64
	// Device is major:minor, and Root the folder of that filesystem which is shown at Point.
	Device, Root, Point, Type string
}

// Table lists the mounts that a process sees, in the order in which they were made.
func Table(process string) (table []Mount, err error) {
	path := "/proc/" + process + "/mountinfo"
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		// Not strings.Fields: the kernel leaves other kinds of space in a path as they are.
		fields := strings.Split(line, " ")
		separator := slices.Index(fields, "-")
		id, err := strconv.ParseUint(fields[0], 10, 64)
		if err != nil || separator < 6 || separator == len(fields)-1 {
			return nil, fmt.Errorf("cannot read this line of %s: %q", path, line)
		}
		table = append(table, Mount{id, fields[2], unescape(fields[3]), unescape(fields[4]), fields[separator+1]})
	}
	return table, nil
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace(field)
}
