package secrets

// awsSecret is an AWS secret key. Any 40 bytes of base64 could be one, so it counts
// only after its name: secret_access_key or aws_secret, in any of their spellings.
type awsSecret struct{}

func (awsSecret) around(data []byte, from, to int) (start, end int, ok bool) {
	const (
		separator  = underscore | dash | dot | blank
		assignment = blank | equals | quotation | backslash | punctuation
		maxGap     = 32
		minLen     = 36
		maxLen     = 44
	)
	// skipWord moves to past the next word of the name, if that word is text.
	skipWord := func(text string) bool {
		at := separator.after(data, to, 1)
		found := hasPrefixFold(data[at:], text)
		if found {
			to = at + len(text)
		}
		return found
	}
	start = max(separator.before(data, from, 1)-len("aws"), 0)
	hasAWS := hasPrefixFold(data[start:], "aws")
	if !hasAWS {
		start = from
	}
	hasAccess := skipWord("access")
	hasKey := skipWord("key")
	isNamed := hasAWS || (hasAccess && hasKey)
	if !isNamed {
		return 0, 0, false
	}
	value := assignment.after(data, to, maxGap)
	end = base64Std.after(data, value, maxLen+1)
	rightLength := end-value >= minLen && end-value <= maxLen
	isIdentifier := underscore.at(data, end) || hasPrefix(data[end:], "(")
	if value == to || !rightLength || isIdentifier {
		return 0, 0, false
	}
	return start, end, !isPlaceholder(data[value:end], base64Std, minLen)
}
