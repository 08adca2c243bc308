package conversation

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	walSuffix     = "-wal"
	walHeaderSize = 32
)

var errCheckpointed = errors.New("the agent on the host kept rewriting its database; start again to retry")

// hostDatabase is a snapshot of a database on the host.
//
// An ordinary reader of a database in WAL mode creates and writes files beside it. This one takes no lock
// and keeps the WAL's index in memory, so it changes nothing. A writer that appends to the WAL does not
// disturb it, but a checkpoint does: call verify before using any rows.
type hostDatabase struct {
	*database
	host       hostFolder
	name       string
	checkpoint string
}

func openHostDatabase(host hostFolder, name string) (*hostDatabase, error) {
	checkpoint := lastCheckpoint(host, name)
	db, err := openDatabase(hostVFS{host: host}, "/"+name, sqlite3.OPEN_READONLY)
	if err != nil {
		return nil, err
	}
	if err := db.conn.Exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; BEGIN"); err != nil {
		closeReader(db)
		return nil, err
	}
	return &hostDatabase{database: db, host: host, name: name, checkpoint: checkpoint}, nil
}

// verify returns errCheckpointed if the rows read so far may mix two states of the database.
func (db *hostDatabase) verify() error {
	if lastCheckpoint(db.host, db.name) != db.checkpoint {
		return errCheckpointed
	}
	return nil
}

// lastCheckpoint returns a string that changes when the main file is written or the WAL starts again.
func lastCheckpoint(host hostFolder, name string) string {
	walHeader := make([]byte, walHeaderSize)
	wal, _, err := host.open(name + walSuffix)
	if err == nil {
		_, _ = wal.ReadAt(walHeader, 0)
		closeReader(wal)
	}
	return fmt.Sprintf("%s %x", host.version(name), walHeader)
}

// hostVFS gives SQLite the files directly in a host folder, for reading only.
type hostVFS struct {
	host hostFolder
}

func (v hostVFS) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	flags = flags&^(vfs.OPEN_READWRITE|vfs.OPEN_CREATE) | vfs.OPEN_READONLY
	file, info, err := v.host.open(path.Base(name))
	if errors.Is(err, fs.ErrNotExist) && flags&vfs.OPEN_WAL != 0 {
		// The last writer removes the WAL. Use an empty file in its place.
		file, err = os.Open(os.DevNull)
		return readOnlyFile{file: file, size: 0}, flags, err
	}
	if err != nil {
		return nil, flags, err
	}
	return readOnlyFile{file: file, size: info.Size()}, flags, nil
}

func (v hostVFS) Access(name string, _ vfs.AccessFlag) (bool, error) {
	return v.host.version(path.Base(name)) != "", nil
}

func (hostVFS) Delete(string, bool) error                { return sqlite3.READONLY }
func (hostVFS) FullPathname(name string) (string, error) { return name, nil }

// readOnlyFile is a vfs.File that refuses writes, and grants every lock without taking it.
type readOnlyFile struct {
	file interface {
		io.ReaderAt
		io.Closer
	}
	size int64
}

func (f readOnlyFile) Close() error                                  { return f.file.Close() }
func (f readOnlyFile) ReadAt(p []byte, offset int64) (int, error)    { return f.file.ReadAt(p, offset) }
func (f readOnlyFile) Size() (int64, error)                          { return f.size, nil }
func (readOnlyFile) WriteAt([]byte, int64) (int, error)              { return 0, sqlite3.READONLY }
func (readOnlyFile) Truncate(int64) error                            { return sqlite3.READONLY }
func (readOnlyFile) Sync(vfs.SyncFlag) error                         { return nil }
func (readOnlyFile) Lock(vfs.LockLevel) error                        { return nil }
func (readOnlyFile) Unlock(vfs.LockLevel) error                      { return nil }
func (readOnlyFile) CheckReservedLock() (bool, error)                { return false, nil }
func (readOnlyFile) SectorSize() int                                 { return 0 }
func (readOnlyFile) DeviceCharacteristics() vfs.DeviceCharacteristic { return 0 }
