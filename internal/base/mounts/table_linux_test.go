package mounts

import (
	"strings"
	"testing"
)

func TestAMountIsParsedWithEscapesAndLongOptions(t *testing.T) {
	const start = `36 35 98:7 /a\134b /my\040dir rw shared:1 - overlay none rw,`
	want := Mount{ID: 36, Device: "98:7", Root: `/a\b`, Point: "/my dir", Type: "overlay"}
	for _, options := range []string{"lowerdir=/x", strings.Repeat("lowerdir+=/x,", 10_000)} {
		got, ok := parseMount(start + options + "\n")
		if !ok || got != want {
			t.Errorf("with %d bytes of options: got %+v, %v; want %+v", len(options), got, ok, want)
		}
	}
}

func TestATruncatedMountIsRejected(t *testing.T) {
	if got, ok := parseMount("36 35 98:7 / /mnt rw\n"); ok {
		t.Errorf("got %+v", got)
	}
}

func TestAMountIsParsedHoweverDeepItsPathsAre(t *testing.T) {
	escaped := strings.Repeat(`/a\040\011\012\134040`, 5_000)
	plain := strings.Repeat("/a \t\n\\040", 5_000)
	got, ok := parseMount("36 35 98:7 /r" + escaped + " /p" + escaped + " rw shared:1 - ext4 /dev/a rw\n")
	want := Mount{ID: 36, Device: "98:7", Root: "/r" + plain, Point: "/p" + plain, Type: "ext4"}
	if !ok || got != want {
		t.Errorf("got %.60v, %v", got, ok)
	}
}
