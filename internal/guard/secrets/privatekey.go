package secrets

import "bytes"

const (
	fence = "-----"
	// longestKey leaves room within Reach for the byte that ends a match.
	longestKey = Reach - 64
)

// keyFromHeader is a PEM, OpenSSH or PGP key, from its header to its footer or as far as it goes.
type keyFromHeader struct{}

func (keyFromHeader) around(data []byte, from, to int) (start, end int, ok bool) {
	if start = from - len(fence); !ends(data[:from], fence) {
		return 0, 0, false
	}
	data = data[:min(len(data), start+longestKey)]
	body, ok := privateLabel(data, to)
	if !ok {
		return 0, 0, false
	}
	if end, ok = keyBody(data, body); !ok {
		return 0, 0, false
	}
	// With a footer, it does not matter how the lines between are dressed.
	if gap := bytes.Index(data[end:], []byte(fence)); gap >= 0 && starts(data[end+gap:], fence+"END ") {
		if closed, ok := privateLabel(data, end+gap+len(fence+"END ")); ok {
			end = closed
		}
	}
	return start, end, true
}

// keyFromFooter is the end of a key whose header is out of reach, or not yet written.
type keyFromFooter struct{}

func (keyFromFooter) around(data []byte, from, to int) (start, end int, ok bool) {
	if !ends(data[:from], fence) {
		return 0, 0, false
	}
	if end, ok = privateLabel(data, to); !ok {
		return 0, 0, false
	}
	const dressed = base64Std | equals | blank | newline | backslash | quotation
	footer := from - len(fence)
	limit := max(end-longestKey, 0)
	start = dressed.before(data, footer, footer-limit)
	for at := start; at < footer; {
		stop := lineEnd(data[:footer], at)
		if stop-at >= fullLine {
			// At the limit, what comes before the first full line is the rest of a cut one.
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
	return end + len(fence), (ends(label, "PRIVATE KEY") || ends(label, "PRIVATE KEY BLOCK")) && starts(data[end:], fence)
}

// puttyKey is the private part of a .ppk file.
type puttyKey struct{}

func (puttyKey) around(data []byte, from, to int) (start, end int, ok bool) {
	data = data[:min(len(data), from+longestKey)]
	body := digit.after(data, to, 4)
	if body == to {
		return 0, 0, false
	}
	end, ok = keyBody(data, body)
	return from, end, ok
}
