package audit

// readGroup is the Group of an open that only reads.
const readGroup = "read"

// IsLook reports whether the record is of a lookup, a listing or a read on the mount.
func (r *Record) IsLook() bool {
	switch r.Op {
	case OpLookup, OpReadDir, OpGetXattr:
		return true
	case OpOpen:
		return r.Group == readGroup
	}
	return false
}
