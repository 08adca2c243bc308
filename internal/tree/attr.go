package tree

import (
	"golang.org/x/sys/unix"

	"github.com/sandboxfs/sandboxfs/internal/vfs"
)

//nolint:unconvert // the fields' types differ between systems
func attrOf(st *unix.Stat_t) vfs.Attr {
	return vfs.Attr{
		FileID:  vfs.FileID{Dev: uint64(st.Dev), Ino: st.Ino},
		Owner:   vfs.Owner{UID: st.Uid, GID: st.Gid},
		Size:    st.Size,
		Blocks:  st.Blocks,
		Atime:   vfs.Time(st.Atim),
		Mtime:   vfs.Time(st.Mtim),
		Ctime:   vfs.Time(st.Ctim),
		Mode:    uint32(st.Mode),
		Nlink:   uint32(st.Nlink),
		Rdev:    uint32(st.Rdev),
		Blksize: uint32(st.Blksize),
	}
}
