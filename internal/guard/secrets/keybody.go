package secrets

const (
	// A run of base64 counts as a line of a key if it has fullLine bytes, or if it has shortLine bytes
	// and a line to itself. Anything shorter is a placeholder, such as the XXXX in manuals.
	fullLine  = 40
	shortLine = 6
	// maxGap is room for deep indentation, and maxFieldLen for a PGP comment.
	maxGap      = 128
	maxFieldLen = 128
	maxFields   = 6
)

// keyBody gives the end of the lines of base64 that follow a header, if there are any.
func keyBody(data []byte, header int) (end int, ok bool) {
	at, plain := skipGap(data, header)
	for range maxFields {
		if !startsField(data[at:]) {
			break
		}
		for stop := at + maxFieldLen; at < stop && (!endsLine(data, at) || hasPrefix(data[at:], `\/`)); {
			at++
		}
		at, plain = skipGap(data, at)
	}
	end = lineEnd(data, at)
	// A DER key starts with M in base64, and an OpenSSH key with its magic. That tells a truncated line from a variable's name.
	isDER := end-at >= 16 && data[at] == 'M' && upper.at(data, at+1)
	isOpenSSH := hasPrefix(data[at:], "b3BlbnNzaC1r")
	isOwnLine := plain && end-at >= shortLine && endsLine(data, end)
	if !isDER && !isOpenSSH && !isOwnLine && end-at < fullLine {
		return 0, false
	}
	if isPlaceholderLine(data[at:end]) {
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

// isPlaceholderLine reports whether a line of base64 only stands for a line of a key.
func isPlaceholderLine(line []byte) bool {
	return isPlaceholder(line, base64Std, fullLine)
}

// skipGap skips what may separate two lines of a key: line breaks, real or escaped, and the quotes, operators and
// comment marks of source code. The gap is plain if it breaks the line and does not leave a string.
func skipGap(data []byte, at int) (next int, plain bool) {
	const filler = blank | newline | quotation | backslash | punctuation | plus | dot
	var seen alphabet
	for stop := at + maxGap; at < stop; at++ {
		if rest := data[at:]; hasPrefix(rest, `\n`) || hasPrefix(rest, `\r`) {
			seen |= newline
			at++
		} else if filler.at(data, at) || hasPrefix(rest, "/ ") || hasPrefix(rest, "//") {
			seen |= classes[data[at]]
		} else {
			break
		}
	}
	return at, seen&newline != 0 && seen&quotation == 0
}

// lineEnd returns the end of a run of base64, in which JSON may have escaped the slashes.
func lineEnd(data []byte, at int) int {
	for (base64Std|equals).at(data, at) || hasPrefix(data[at:], `\/`) {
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
		if hasPrefix(text, name) {
			return true
		}
	}
	return false
}
