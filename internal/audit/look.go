package audit

// IsLook reports whether the record is of a lookup, a listing or a read on the mount.
func (r *Record) IsLook() bool {
	switch r.Op {
	case "lookup", "readdir", "getxattr":
		return true
	case "open":
		return r.Group == "read"
	}
	return false
}
