package overlay

import (
	"maps"
	"path"
	"slices"

	"github.com/sandboxfs/sandboxfs/internal/base/gitrepo"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/staging/tempname"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

// maxRemembered bounds FS.told and FS.logged. Past it, a line may be repeated.
const maxRemembered = 10_000

// announcement is what was said of a hold, and to which process. That is 0 when the server itself has settled the change.
type announcement struct {
	process int
	reason  string
}

// announce logs that a change is held, and tells the process if it has not been told of one yet. It needs the locks.
func (o *FS) announce(c vfs.Caller, file string) {
	entry, _ := o.store.Entry(file)
	isEmpty := entry.Base == "" && (entry.Dir != nil || o.isPlaceholder(file))
	if !o.store.IsChanged(file) || entry.Session != o.options.Session || isEmpty || o.store.IsImplied(file) {
		return
	}
	next := announcement{process: o.Enforcer().ProcessOf(c).PID, reason: string(entry.Reason) + o.heldKeys(&entry)}
	if next.process != 0 && isTempName(path.Base(file)) {
		return // the rename that follows is announced, or else the end of the session
	}
	last, isLogged := o.logged[file]
	// A harmless key that is set beside the held ones is no news.
	hasSameKeys := entry.Config != nil && last.reason == next.reason
	isRepeat := isLogged && (last.process == next.process || next.process == 0 || hasSameKeys)
	if isRepeat || o.plan(file).isWhole || o.willBeDropped(file) {
		return
	}
	if len(o.logged) == maxRemembered || len(o.told) == maxRemembered {
		clear(o.logged)
		clear(o.told)
	}
	o.logged[file] = next
	o.Enforcer().RecordHold(c, file, next.reason)
	if !o.told[next.process] {
		o.told[next.process] = true
		o.Enforcer().TellOfHold(c, file, next.reason)
	}
}

// heldKeys names the keys that are held in a git config file, as an addition to the reason. For any other file it gives "".
func (o *FS) heldKeys(entry *hold.Entry) string {
	if entry.Config == nil {
		return ""
	}
	wanted, _ := o.store.Version(string(entry.Path)) // without it, every key is named
	before, beforeErr := gitrepo.ReadConfig([]byte(*entry.Config))
	after, afterErr := gitrepo.ReadConfig(wanted.Data)
	if beforeErr != nil || afterErr != nil {
		return ""
	}
	names := map[string]bool{}
	for key := range before.ChangedKeys(after) {
		names[key.Name()] = true
	}
	if len(names) == 0 {
		return ""
	}
	const shown = 5
	return " (" + quote.List(slices.Sorted(maps.Keys(names)), shown) + ")"
}

func isTempName(name string) bool {
	return tempname.IsAnonymous(name) || tempname.Final(name, func(string) bool { return false }) != ""
}
