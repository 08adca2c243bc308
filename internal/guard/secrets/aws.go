package secrets

// awsSecret is an AWS secret key. Any 40 bytes of base64 could be one, so it counts
// only after its name: secret_access_key or aws_secret, in any of their spellings.
type awsSecret struct{}

func (awsSecret) around(data []byte, from, to int) (start, end int, ok bool) {
	const (
		joint                   = underscore | dash | dot | blank
		assignment              = blank | equals | quotation | backslash | punctuation
		longestGap, least, most = 32, 36, 44
	)
	word := func(text string) bool {
		at := joint.after(data, to, 1)
		found := startsFolded(data[at:], text)
		if found {
			to = at + len(text)
		}
		return found
	}
	start = max(joint.before(data, from, 1)-len("aws"), 0)
	vendor := startsFolded(data[start:], "aws")
	if !vendor {
		start = from
	}
	if access, key := word("access"), word("key"); !vendor && (!access || !key) {
		return 0, 0, false
	}
	value := assignment.after(data, to, longestGap)
	end = base64Std.after(data, value, most+1)
	return start, end, value > to && end-value >= least && end-value <= most && !underscore.at(data, end) && !starts(data[end:], "(")
}
