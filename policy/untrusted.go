package policy

import "errors"

// ErrMayOnlyNarrow ends the error for an attempt to loosen the default preset.
var ErrMayOnlyNarrow = errors.New(RootFile + " may have come with a cloned repository, so it can only narrow the default preset; " +
	"if you trust it, pass it with --policy")
