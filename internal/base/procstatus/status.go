// Package procstatus reads /proc/PID/status.
//
// The file can be read while its thread is stuck in a FUSE request. cmdline, stat and exe cannot, because they take
// locks that such a thread may hold.
package procstatus

import (
	"os"
	"strconv"
	"strings"
)

// Status is the text of a status file. In the zero Status, every field is missing.
type Status string

// Read returns the status of a process or a thread. On failure it returns the zero Status.
func Read(id int) (Status, error) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(id) + "/status")
	if err != nil {
		return "", err
	}
	return Status(text), nil
}

// Field returns a field's value without the blanks around it, or "" if the field is missing.
// The kernel escapes newlines in a thread's name, so a name cannot forge a field.
func (s Status) Field(name string) string {
	label := name + ":"
	for line := range strings.Lines(string(s)) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ProcessID returns the id of the thread's process, or 0 if the field is missing.
func (s Status) ProcessID() int {
	id, _ := strconv.Atoi(s.Field("Tgid"))
	return id
}

// Groups returns the thread's supplementary groups.
func (s Status) Groups() (groups []uint32) {
	for word := range strings.FieldsSeq(s.Field("Groups")) {
		if id, err := strconv.ParseUint(word, 10, 32); err == nil {
			groups = append(groups, uint32(id))
		}
	}
	return groups
}

// DeliverableSignals returns the signals that are pending for the thread or its process, and that the thread does not block.
// Signal n is bit n-1.
func (s Status) DeliverableSignals() uint64 {
	pending := s.signalSet("SigPnd") | s.signalSet("ShdPnd")
	return pending &^ s.signalSet("SigBlk")
}

func (s Status) signalSet(name string) uint64 {
	set, _ := strconv.ParseUint(s.Field(name), 16, 64) // a missing field is the empty set
	return set
}
