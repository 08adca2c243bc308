package model

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
	"github.com/sandboxfs/sandboxfs/tests/model/reference"
)

// token is made up, in the shape of a GitHub token. It is built in pieces so that scanners pass over this file.
var token = "ghp" + "_" + strings.Repeat("x7Kq2Zm9", 4) + "B4tR"

// saveFlags are the ways in which a save opens its file.
var saveFlags = map[string]int{
	"truncate":  unix.O_TRUNC,
	"overwrite": 0,
	"append":    unix.O_APPEND,
	"create":    unix.O_CREAT | unix.O_EXCL,
}

const seenBlockedTool = "tool_access: refusals in the log"

func TestGuardsRefuseBlockedToolsAndSecrets(t *testing.T) {
	tally := runSessions(t, featureOperations(1000), func(rt *rapid.T, tally *tally) (*world, []action) {
		w := newWorld(trial{t, rt}, generator(drawGuardedTerms).Draw(rt, "terms"), generator(drawLayout).Draw(rt, "tree"), tally)
		rt.Cleanup(func() {
			log, _ := os.ReadFile(w.sessionDir() + "/log.jsonl")
			tally.seen[seenBlockedTool] += strings.Count(string(log), `"guard":"tool-access"`)
			if strings.Contains(string(log), token) {
				rt.Errorf("the log holds the token")
			}
		})
		return w, slices.Concat(actions, []action{{12, drawLeak}})
	})
	tally.mustHaveSeen(t, seenBlockedTool)
	for way := range saveFlags {
		tally.mustHaveSeen(t, "secret_leak: "+way)
	}
}

func drawGuardedTerms(d dice) terms {
	t := drawTerms(d)
	t.SecretLeak = true
	if !d.oneIn(4) {
		t.BlockedTools = some(d, 2, drawWord)
	}
	return t
}

// leak is a save that the rules allow, and whose second write completes the token.
type leak struct {
	way, name string
	// split is how much of the token the first write holds. It is too little to be a token.
	split int
}

func drawLeak(w *world, d dice) step {
	l := leak{way: pick(d, "truncate", "overwrite", "append", "create"), name: w.drawPath(d, reference.File), split: pick(d, 0, 2, 20)}
	if l.way == "create" {
		// No other step uses this name. A file that was removed in the last two seconds would be put back.
		l.name = path.Join(path.Dir(l.name), "other")
	}
	if resolved, err := w.model.Resolve(w.state.Tree, l.name, false); err != nil || resolved != l.name {
		return nil
	}
	entry := w.state.Tree[l.name]
	exists := l.way != "create"
	// What a refusal leaves of a file that has other handles depends on what those have done.
	if exists && (entry.Kind != reference.File || w.isOpen(entry.Inode)) {
		return nil
	}
	if !w.model.Open(l.name, exists, reference.Access{Write: true, Append: l.way == "append"}).MustAllow() {
		return nil
	}
	return l
}

func (l leak) GoString() string {
	return fmt.Sprintf("%s %s with the token, split at %d", l.way, l.name, l.split)
}

func (l leak) take(w *world) {
	// The kernel reports a close in the background. Until then, the server counts this save as part of the earlier handle's.
	if !testbed.Eventually(func() bool { return !w.serverHasOpen(l.name) }) {
		w.t.Fatalf("the server still has %s open", l.name)
	}
	if err := l.save(w); !errors.Is(err, unix.EACCES) {
		w.t.Fatalf("writing the token gave %v", err)
	}
	if l.way == "create" {
		// The file came and went, which changes the time of its directory.
		testbed.Must(w.t, os.WriteFile(w.path(onTwin, l.name), nil, 0o644))
		testbed.Must(w.t, os.Remove(w.path(onTwin, l.name)))
	}
	// The twin never had the save, so this compares the backing tree with what it was before.
	w.refresh()
	w.ledger.audit(w)
	if l.way != "create" && w.model.Read(l.name).MustAllow() {
		got, err := os.ReadFile(w.path(onMount, l.name))
		if want := w.twin[l.name].content; err != nil || string(got) != want {
			w.t.Fatalf("after the refusal the mount gave %q, %v, and not %q", got, err, want)
		}
	}
	w.tally.seen["secret_leak: "+l.way]++
}

// serverHasOpen reports whether the server can read or write a backing file through one of its descriptors.
func (w *world) serverHasOpen(name string) bool {
	file, err := os.Lstat(filepath.Join(w.sandbox.Root, name))
	if err != nil {
		return false
	}
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", w.sandbox.Mounted.Server.Process.Pid))
	return slices.ContainsFunc(links, func(link string) bool {
		// The link's own mode is the descriptor's access, and is empty for O_PATH.
		descriptor, err := os.Lstat(link)
		if err != nil || descriptor.Mode().Perm() == 0 {
			return false
		}
		target, err := os.Stat(link)
		return err == nil && os.SameFile(file, target)
	})
}

// save gives the error of the write that completes the token.
func (l leak) save(w *world) error {
	fd, err := unix.Open(w.path(onMount, l.name), unix.O_WRONLY|unix.O_CLOEXEC|saveFlags[l.way], 0o644)
	testbed.Must(w.t, err)
	defer unix.Close(fd)
	_, err = unix.Write(fd, []byte("key = "+token[:l.split]))
	testbed.Must(w.t, err)
	_, err = unix.Write(fd, []byte(token[l.split:]+"\n"))
	return err
}
