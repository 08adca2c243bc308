package secrets

const (
	// A run of base64 is taken for a line of a key if it is full, or if it
	// is at least short and has a line to itself. Manuals write XXXX there.
	fullLine, shortLine = 40, 6
	// longestGap is room for deep indentation, and longestField for a PGP comment.
	longestGap, longestField = 128, 128
	mostFields               = 6
)

// keyBody gives the end of the lines of base64 that follow a header, if there are any.
func keyBody(data []byte, header int) (end int, ok bool) {
	at, plain := skipGap(data, header)
	for range mostFields {
		if !startsField(data[at:]) {
			break
		}
		for stop := at + longestField; at < stop && (!endsLine(data, at) || starts(data[at:], `\/`)); {
			at++
		}
		at, plain = skipGap(data, at)
	}
	end = lineEnd(data, at)
	// DER's opening sequence is M in base64, which tells a cut line from a variable's name.
	encoded := end-at >= 16 && data[at] == 'M' && upper.at(data, at+1) || starts(data[at:], "b3BlbnNzaC1r")
	if !encoded && end-at < fullLine && (!plain || end-at < shortLine || !endsLine(data, end)) {
		return 0, false
	}
	for {
		at, _ = skipGap(data, end)
		stop := lineEnd(data, at)
		if stop-at < fullLine {
			if stop > at && (endsLine(data, stop) || data[stop-1] == '=') {
				end = stop
			}
			return end, true
		}
		end = stop
	}
}

// skipGap passes what may part two lines of a key: breaks, real or escaped, and the quotes, operators and
// comment marks of source code. The gap is plain if it breaks the line and does not leave a string.
func skipGap(data []byte, at int) (next int, plain bool) {
	const dressing = blank | newline | quotation | backslash | punctuation | plus | dot
	var seen alphabet
	for stop := at + longestGap; at < stop; at++ {
		if rest := data[at:]; starts(rest, `\n`) || starts(rest, `\r`) {
			seen, at = seen|newline, at+1
		} else if dressing.at(data, at) || starts(rest, "/ ") || starts(rest, "//") {
			seen |= classes[data[at]]
		} else {
			break
		}
	}
	return at, seen&newline != 0 && seen&quotation == 0
}

// lineEnd passes base64, in which JSON may have escaped the slashes.
func lineEnd(data []byte, at int) int {
	for (base64Std|equals).at(data, at) || starts(data[at:], `\/`) {
		at++
	}
	return at
}

func endsLine(data []byte, at int) bool {
	return at == len(data) || (newline|backslash|quotation).at(data, at)
}

// startsField recognises the lines that come before the body of an encrypted or PGP key.
func startsField(text []byte) bool {
	for _, name := range [...]string{"Proc-Type:", "DEK-Info:", "Version:", "Comment:", "Charset:", "Hash:"} {
		if starts(text, name) {
			return true
		}
	}
	return false
}
