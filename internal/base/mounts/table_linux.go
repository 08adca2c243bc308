package mounts

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Mount is one line of a mountinfo file.
type Mount struct {
	ID uint64
	// Device is major:minor, and Root is the directory of that filesystem which is shown at Point.
	Device, Root, Point, Type string
}

// Table lists the mounts that a process sees, in the order in which they were made. process is a pid, or "self".
func Table(process string) ([]Mount, error) {
	path := "/proc/" + process + "/mountinfo"
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var table []Mount
	for line := range strings.Lines(string(text)) {
		m, ok := parseMount(line)
		if !ok {
			return nil, fmt.Errorf("cannot read this line of %s: %q", path, line)
		}
		table = append(table, m)
	}
	return table, nil
}

// parseMount parses one line of a mountinfo file.
func parseMount(line string) (Mount, bool) {
	if len(line) >= bufio.MaxScanTokenSize {
		return parseLongMount(line)
	}
	infos, err := mountinfo.GetMountsFromReader(strings.NewReader(line), nil)
	if err != nil || len(infos) != 1 {
		return Mount{}, false
	}
	info := infos[0]
	return Mount{
		ID:     uint64(info.ID),
		Device: fmt.Sprintf("%d:%d", info.Major, info.Minor),
		Root:   info.Root,
		Point:  info.Mountpoint,
		Type:   info.FSType,
	}, true
}

// parseLongMount parses a line that package mountinfo would reject, because it does not fit a bufio.Scanner.
// The two paths may be that long, since directories nest without limit. So may the options of an overlay with many layers.
func parseLongMount(line string) (Mount, bool) {
	const rootField, pointField = 3, 4
	fields := strings.Split(line, " ")
	if len(fields) <= pointField {
		return Mount{}, false
	}
	root := fields[rootField]
	point := fields[pointField]
	fields[rootField] = "/"
	fields[pointField] = "/"
	short := strings.Join(fields, " ")
	// The line ends with the filesystem's options, which Mount does not need, so it can be cut.
	m, ok := parseMount(short[:min(len(short), bufio.MaxScanTokenSize-1)])
	if !ok {
		return Mount{}, false
	}
	kernelEscapes := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	m.Root = kernelEscapes.Replace(root)
	m.Point = kernelEscapes.Replace(point)
	return m, true
}
