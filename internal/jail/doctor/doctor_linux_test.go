package doctor

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAnOldKernelIsMissingUnlessItConfines(t *testing.T) {
	for _, c := range []struct {
		release  string
		confines bool
		want     Status
	}{
		{"5.15.0-91-generic", false, OK}, {"6.1.0", false, OK}, {"10.0-rc1", false, OK},
		{"5.4.0", false, Missing}, {"4.19.0", false, Missing}, {"5.14.0-427.el9", true, Limited},
	} {
		if got := kernel(c.release, c.confines); got.Status != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestReasonsFollowYamaAndTheFilter(t *testing.T) {
	for _, c := range []struct {
		borrowErr error
		scope     string
		uid       int
		fix       string
	}{
		{nil, "", 1000, ""}, {nil, "0", 1000, ""}, {nil, "2", 0, ""}, {nil, "1", 1000, "ptrace_scope=0"},
		{nil, "2", 1000, "ptrace_scope=0"}, {nil, "3", 0, "reboot"}, {unix.EPERM, "0", 0, "SYS_PTRACE"},
	} {
		got := reasons(c.borrowErr, c.scope, c.uid)
		if (got.Status == OK) != (c.fix == "") || !strings.Contains(string(got.Fix), c.fix) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
