package secrets

import "bytes"

const (
	fence = "-----"
	// maxKeyLen leaves room within Reach for the byte that ends a match.
	maxKeyLen = Reach - 64
)

// keyFromHeader is a PEM, OpenSSH or PGP key, from its header to its footer or as far as it goes.
type keyFromHeader struct{}

func (keyFromHeader) around(data []byte, from, to int) (start, end int, ok bool) {
	start = from - len(fence)
	if !hasSuffix(data[:from], fence) {
		return 0, 0, false
	}
	data = data[:min(len(data), start+maxKeyLen)]
	body, ok := privateLabel(data, to)
	if !ok {
		return 0, 0, false
	}
	end, ok = keyBody(data, body)
	if !ok {
		return 0, 0, false
	}
	// If a footer follows, the match extends to it, however the lines between are quoted.
	if gap := bytes.Index(data[end:], []byte(fence)); gap >= 0 && hasPrefix(data[end+gap:], fence+"END ") {
		if closed, ok := privateLabel(data, end+gap+len(fence+"END ")); ok {
			end = closed
		}
	}
	return start, end, true
}

// keyFromFooter is the end of a key whose header is more than Reach away, or not yet written.
type keyFromFooter struct{}

func (keyFromFooter) around(data []byte, from, to int) (start, end int, ok bool) {
	if !hasSuffix(data[:from], fence) {
		return 0, 0, false
	}
	end, ok = privateLabel(data, to)
	if !ok {
		return 0, 0, false
	}
	const bodyBytes = base64Std | equals | blank | newline | backslash | quotation
	footer := from - len(fence)
	limit := max(end-maxKeyLen, 0)
	start = bodyBytes.before(data, footer, footer-limit)
	for at := start; at < footer; {
		stop := lineEnd(data[:footer], at)
		if stop-at >= fullLine && !isPlaceholderLine(data[at:stop]) {
			// At the limit, what comes before the first full line is the rest of a truncated line.
			if start > limit {
				start = at
			}
			return start, end, true
		}
		at = stop + 1
	}
	return 0, 0, false
}

// privateLabel gives the end of a label such as "RSA PRIVATE KEY-----".
func privateLabel(data []byte, from int) (end int, ok bool) {
	end = (upper | digit | blank).after(data, from, 40)
	label := data[from:end]
	isPrivate := hasSuffix(label, "PRIVATE KEY") || hasSuffix(label, "PRIVATE KEY BLOCK")
	return end + len(fence), isPrivate && hasPrefix(data[end:], fence)
}

// puttyKey is the private part of a .ppk file.
type puttyKey struct{}

func (puttyKey) around(data []byte, from, to int) (start, end int, ok bool) {
	data = data[:min(len(data), from+maxKeyLen)]
	body := digit.after(data, to, 4)
	if body == to {
		return 0, 0, false
	}
	end, ok = keyBody(data, body)
	return from, end, ok
}
