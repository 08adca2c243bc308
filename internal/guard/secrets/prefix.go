package secrets

import (
	"strings"
	"sync"
)

// otherPrefixes are checked by vendors' libraries, but the scanner has no format that starts with them.
// Most are those of public keys, or of keys for a test mode.
var otherPrefixes = []string{
	"sk_test_", "rk_test_", "pk_test_", "pk_live_", "sb_publishable_", "shippo_test_", "duffel_test_", "EZTK", "phc_", "pypi-", "xapp-",
}

var builtinFormats = sync.OnceValue(formats)

// KnownPrefix returns the longest well-known prefix with which value starts, or "".
// The prefix is the same in all tokens of a kind, so it may be shown where the value may not.
func KnownPrefix(value string) string {
	longest := ""
	for _, prefix := range otherPrefixes {
		if len(prefix) > len(longest) && strings.HasPrefix(value, prefix) {
			longest = prefix
		}
	}
	for _, f := range builtinFormats() {
		for _, prefix := range f.anchors {
			if len(prefix) > len(longest) && f.startsWithPrefix(value, prefix) {
				longest = prefix
			}
		}
	}
	return longest
}

// startsWithPrefix reports whether value starts with anchor, and the anchor is a vendor's prefix there.
func (f format) startsWithPrefix(value, anchor string) bool {
	if f.role != tokenPrefix || !strings.HasPrefix(value, anchor) {
		return false
	}
	// A password may well start with a few small letters, such as "pat". They count only if the rest fits too.
	if (lower|digit).after([]byte(anchor), 0, len(anchor)) == len(anchor) {
		_, _, fits := f.around([]byte(value), 0, len(anchor))
		return fits
	}
	return true
}
