package prune

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/internal/history"
	"github.com/sandboxfs/sandboxfs/internal/home"
	"github.com/sandboxfs/sandboxfs/internal/sessionstore"
)

const (
	// interval is the least time between two background prunings of the logs and layers, which have to walk through all of them.
	interval  = time.Hour
	stampFile = "pruned"
	// stopTimeout is how long an ending session waits for its pruning to finish. A later session does the rest.
	stopTimeout = time.Second

	reasonExpired = "expired"
)

type pruner struct {
	Options
	ctx      context.Context
	stateDir string
	// hasHistory has the ids of the sessions whose history stays.
	hasHistory map[string]bool
	err        error
}

// Run prunes the state directory.
func Run(ctx context.Context, stateDir string, options Options) error {
	p := &pruner{Options: options, ctx: ctx, stateDir: stateDir}
	p.pruneHistories()
	p.pruneLogs()
	p.pruneHomes()
	p.emptyTrash()
	return p.err
}

// InBackground prunes while a session runs, and ignores errors. Call stop when the session ends.
func InBackground(stateDir string, settings Settings) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		p := &pruner{Options: Options{Settings: settings}, ctx: ctx, stateDir: stateDir}
		p.pruneHistories()
		if isDue(filepath.Join(stateDir, stampFile)) {
			p.pruneLogs()
			p.pruneHomes()
		}
		p.emptyTrash()
	}()
	return func() {
		defer cancel()
		timer := time.AfterFunc(stopTimeout, cancel)
		defer timer.Stop()
		<-done
	}
}

// isDue reports whether the stamp file is missing or older than interval. If so, it also touches the file.
func isDue(stamp string) bool {
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < interval {
		return false
	}
	_ = os.WriteFile(stamp, nil, 0o600) // prune even if this fails, since the disk may be full
	_ = os.Chtimes(stamp, time.Time{}, time.Now())
	return true
}

func (p *pruner) pruneHistories() {
	// A history that cannot be read is kept, as a later version may have written it.
	p.hasHistory = map[string]bool{}
	all, _ := os.ReadDir(history.Folder(p.stateDir)) // absent until the first change
	for _, entry := range all {
		p.hasHistory[entry.Name()] = true
	}
	for _, h := range history.List(p.stateDir) {
		keep := h.Keep
		if p.KeepHistory != nil {
			keep = *p.KeepHistory
		}
		if h.IsLive || time.Since(h.LastUse) < keep {
			continue
		}
		item := Item{Kind: "history", Name: h.ID, Size: h.Size(), Reason: reasonExpired}
		if !p.DryRun {
			if err := h.Discard(); err != nil {
				continue // an undo may be using it
			}
		}
		delete(p.hasHistory, h.ID)
		p.report(item)
	}
}

func (p *pruner) report(item Item) {
	if p.Report != nil {
		p.Report(item)
	}
}

// discard moves folders to the trash in the folder into.
func (p *pruner) discard(item Item, into string, paths ...string) {
	if p.DryRun {
		p.report(item)
		return
	}
	var err error
	for _, path := range paths {
		if _, moveErr := sessionstore.MoveToTrash(path, into); !errors.Is(moveErr, fs.ErrNotExist) {
			err = errors.Join(err, moveErr)
		}
	}
	if err == nil {
		p.report(item)
	}
	p.err = errors.Join(p.err, err)
}

func (p *pruner) emptyTrash() {
	if p.DryRun {
		return
	}
	homes, layers := home.Folders(p.stateDir)
	for _, dir := range []string{history.Folder(p.stateDir), sessionstore.SessionsFolder(p.stateDir), homes, layers} {
		p.err = errors.Join(p.err, sessionstore.EmptyTrash(p.ctx, dir))
	}
}

// measure returns the space that folders take on disk.
func (p *pruner) measure(dirs ...string) (size int64) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			var st syscall.Stat_t
			if syscall.Lstat(path, &st) == nil {
				size += st.Blocks * 512
			}
			return p.ctx.Err()
		})
	}
	return size
}
