package audit

// The values of Record.Verdict. They are the names of policy.Verdict's values.
const (
	Allow = "allow"
	Ask   = "ask"
	Deny  = "deny"
)

// The values of Record.Op for the operations of a session. An undo records the names of its own steps.
const (
	OpLookup        = "lookup"
	OpReadDir       = "readdir"
	OpOpen          = "open"
	OpCreate        = "create"
	OpMkdir         = "mkdir"
	OpSymlink       = "symlink"
	OpMknod         = "mknod"
	OpLink          = "link"
	OpUnlink        = "unlink"
	OpRmdir         = "rmdir"
	OpRename        = "rename"
	OpTruncate      = "truncate"
	OpChmod         = "chmod"
	OpChown         = "chown"
	OpUtimes        = "utimes"
	OpSetAttr       = "setattr"
	OpGetXattr      = "getxattr"
	OpSetXattr      = "setxattr"
	OpRemoveXattr   = "removexattr"
	OpRead          = "read"
	OpWrite         = "write"
	OpFallocate     = "fallocate"
	OpCopyFileRange = "copy_file_range"
	OpClose         = "close"
	OpLock          = "lock"
	OpHold          = "hold"
	OpSearch        = "search"
	OpToolCall      = "call"
	OpConnect       = "connect"
)
