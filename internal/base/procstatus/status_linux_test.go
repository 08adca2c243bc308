package procstatus

import (
	"os"
	"slices"
	"testing"
)

func TestFieldsAreFoundByTheirWholeName(t *testing.T) {
	const status Status = "Name:\tTgid:\t1\nNStgid:\t2\nTgid:\t42\nGroups:\t4 27 4294967294 \nVmHWM:\t    1024 kB\n" +
		"SigPnd:\t0000000000000003\nShdPnd:\t8000000000000100\nSigBlk:\t0000000000000001\n"
	if got := status.ProcessID(); got != 42 {
		t.Errorf("process %d", got)
	}
	if got := status.Groups(); !slices.Equal(got, []uint32{4, 27, 4294967294}) {
		t.Errorf("groups %v", got)
	}
	if got := status.DeliverableSignals(); got != 0x8000000000000102 {
		t.Errorf("signals %x", got)
	}
	if got := status.Field("VmHWM"); got != "1024 kB" {
		t.Errorf("memory %q", got)
	}
}

func TestOnlyALiveProcessHasAStatus(t *testing.T) {
	own, err := Read(os.Getpid())
	if err != nil || own.ProcessID() != os.Getpid() {
		t.Errorf("process %d, %v", own.ProcessID(), err)
	}
	missing, err := Read(0)
	if err == nil || missing.ProcessID() != 0 || missing.Groups() != nil || missing.DeliverableSignals() != 0 {
		t.Errorf("got %q, %v", missing, err)
	}
}
