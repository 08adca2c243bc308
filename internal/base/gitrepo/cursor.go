package gitrepo

// cursor reads bytes that may be hostile. Once it has failed, it gives only zeros.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) take(n int) (taken []byte) {
	if n < 0 || n > len(c.rest) {
		c.rest, c.failed = nil, true
		return nil
	}
	taken, c.rest = c.rest[:n], c.rest[n:]
	return taken
}

// number reads a big-endian number of at most four bytes.
func (c *cursor) number(size int) (n int) {
	for _, b := range c.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

// varint reads git's own variable-length number, which may not exceed most.
func (c *cursor) varint(most int) int {
	for n := 0; n <= most; n = (n + 1) << 7 {
		b := c.number(1)
		if n |= b & 0x7f; b < 0x80 && n <= most {
			return n
		}
	}
	c.rest, c.failed = nil, true
	return 0
}
