package conversation

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// lockTimeout bounds the wait for an agent in a parallel run to end its transaction.
	lockTimeout = 3 * time.Second
	// operationTimeout bounds one operation on a private database, whatever the sandbox has done to it.
	operationTimeout = 30 * time.Second
)

// privateDatabase is a database directly in the private folder. It uses SQLite's own locks, so an agent
// in a parallel run may have it open.
//
// The sandbox controls the files. SQLite is translated to Go with bounds checks and a limit on memory, reaches
// no other file (see privateVFS), and runs no trigger or view. A hang or a crash ends in an error (see runWithTimeout).
type privateDatabase struct {
	db        *database
	directory *os.File
	// broken is set once an operation has hung or panicked. After that, db must not be touched.
	broken error
}

// openPrivateDatabase opens a database, and creates it if it is absent.
func openPrivateDatabase(private *os.Root, name string) (*privateDatabase, error) {
	directory, err := private.Open(".")
	if err != nil {
		return nil, err
	}
	path, err := pathBeneath(directory, name)
	if err != nil {
		closeReader(directory)
		return nil, err
	}
	p := &privateDatabase{directory: directory}
	files := privateVFS{VFSFilename: vfs.Find("os").(vfs.VFSFilename), path: path}
	err = p.runWithTimeout(func(ctx context.Context) error {
		db, err := openDatabase(files, path, sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
		if err != nil {
			return err
		}
		p.db = db
		db.conn.SetInterrupt(ctx)
		return configurePrivate(db)
	})
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

func configurePrivate(db *database) error {
	for _, option := range []sqlite3.DBConfig{
		sqlite3.DBCONFIG_ENABLE_TRIGGER,
		sqlite3.DBCONFIG_ENABLE_VIEW,
		sqlite3.DBCONFIG_ENABLE_FKEY,
		sqlite3.DBCONFIG_TRUSTED_SCHEMA,
	} {
		if _, err := db.conn.Config(option, false); err != nil {
			return err
		}
	}
	if err := db.conn.BusyTimeout(lockTimeout); err != nil {
		return err
	}
	pages, err := db.query("PRAGMA page_count")
	if err != nil {
		return err
	}
	if pages[0]["page_count"] == int64(0) {
		// A new database cannot start with a rollback journal on disk, which privateVFS refuses.
		if err := db.conn.Exec("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
	}
	return db.conn.Exec("PRAGMA temp_store = MEMORY; PRAGMA synchronous = NORMAL")
}

// transact runs change in a write transaction. If transact fails, change may still be running,
// so the caller must not read what change assigns.
func (p *privateDatabase) transact(change func(*database) error) error {
	return p.runWithTimeout(func(ctx context.Context) error {
		p.db.conn.SetInterrupt(ctx)
		if err := p.db.exec("BEGIN IMMEDIATE"); err != nil {
			return err
		}
		err := change(p.db)
		if err == nil {
			err = p.db.exec("COMMIT")
		}
		if err != nil {
			_ = p.db.exec("ROLLBACK")
		}
		return err
	})
}

func (p *privateDatabase) Close() error {
	return p.runWithTimeout(func(ctx context.Context) error {
		defer closeReader(p.directory)
		if p.db == nil {
			return nil
		}
		p.db.conn.SetInterrupt(ctx)
		return p.db.Close()
	})
}

// runWithTimeout runs operation in a goroutine that it can abandon. The sandbox can block an open with a FIFO,
// and cause SIGBUS by truncating the mapped index of the WAL.
func (p *privateDatabase) runWithTimeout(operation func(context.Context) error) error {
	if p.broken != nil {
		return p.broken
	}
	ctx, cancel := context.WithTimeout(context.Background(), operationTimeout)
	defer cancel()
	done := make(chan error, 1)
	panicked := make(chan any, 1)
	go func() {
		debug.SetPanicOnFault(true)
		defer func() {
			if cause := recover(); cause != nil {
				panicked <- cause
			}
		}()
		done <- operation(ctx)
	}()
	select {
	case err := <-done:
		return err
	case cause := <-panicked:
		p.broken = fmt.Errorf("the private database is damaged (%v); `sandboxfs home --reset` removes it", cause)
	case <-ctx.Done():
		p.broken = errors.New("the private database does not respond; `sandboxfs home --reset` removes it")
	}
	return p.broken
}

// privateVFS limits the operating system's VFS to one database and its WAL. A rollback journal is ignored,
// because it can name any other file for SQLite to open and delete.
//
// path is one name beneath a directory's file descriptor, and the wrapped VFS opens with O_NOFOLLOW,
// so the sandbox cannot redirect it.
type privateVFS struct {
	vfs.VFSFilename
	path string
}

func (v privateVFS) allows(name string) bool {
	return name == v.path || name == v.path+walSuffix
}

// FullPathname leaves symlinks unresolved, unlike the wrapped VFS.
func (v privateVFS) FullPathname(name string) (string, error) {
	return name, nil
}

func (v privateVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	if name == nil || !v.allows(name.String()) {
		return nil, flags, sqlite3.CANTOPEN
	}
	return v.VFSFilename.OpenFilename(name, flags)
}

func (v privateVFS) Access(name string, flags vfs.AccessFlag) (bool, error) {
	if !v.allows(name) {
		return false, nil
	}
	return v.VFSFilename.Access(name, flags)
}

func (v privateVFS) Delete(name string, syncDirectory bool) error {
	if !v.allows(name) {
		return nil
	}
	return v.VFSFilename.Delete(name, syncDirectory)
}
