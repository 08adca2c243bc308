package manualclock

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/base/clock"
	"github.com/sandboxfs/sandboxfs/internal/session"
)

// serverVar is set in the copy of the test program that serves the mount.
const serverVar = "SANDBOXFS_TEST_MANUAL_CLOCK"

// InitMain must be the first call in the TestMain of a package that uses Mount. In a process that Mount has started, it serves and exits.
func InitMain() {
	if os.Getenv(serverVar) == "" {
		return
	}
	manual := clock.NewManual()
	go advanceOnRequest(manual)
	options := parseFlags(os.Args[1:])
	options.Clock = manual
	if err := session.Mount(options); err != nil {
		warn(err.Error())
		os.Exit(1)
	}
	os.Exit(0)
}

// parseFlags reads the arguments of sandboxfs mount. It knows only the flags that the tests need, and exits on any other.
func parseFlags(args []string) session.MountOptions {
	options := session.MountOptions{Options: session.Options{History: true, Warn: warn}}
	flags := flag.NewFlagSet("manualclock", flag.ExitOnError)
	flags.StringVar(&options.Policy, "policy", "", "")
	flags.StringVar(&options.ID, "session", "", "")
	flags.BoolVar(&options.AuditOnly, "audit-only", false, "")
	notify := flags.String("notify", "on", "")
	flags.Func("scope", "", func(scope string) error {
		options.Scope = append(options.Scope, scope)
		return nil
	})
	_ = flags.Parse(args) // it exits on an error
	options.Notify = *notify == "on"
	options.Root = flags.Arg(0)
	options.Mountpoint = flags.Arg(1)
	return options
}

// advanceOnRequest reads a number of nanoseconds from each line of standard input, advances the clock, and then prints an empty line.
func advanceOnRequest(manual *clock.Manual) {
	for {
		var d time.Duration
		if _, err := fmt.Scanln(&d); err != nil {
			return
		}
		manual.Advance(d)
		fmt.Println()
	}
}

func warn(message string) { fmt.Fprintln(os.Stderr, "sandboxfs: "+message) }
