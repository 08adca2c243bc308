package gitrepo

// cursor reads untrusted bytes. After a read past the end, failed is set and every later read returns nothing or zero.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) take(n int) (taken []byte) {
	if n < 0 || n > len(c.rest) {
		c.rest = nil
		c.failed = true
		return nil
	}
	taken = c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

// number reads a big-endian number of at most four bytes.
func (c *cursor) number(size int) (n int) {
	for _, b := range c.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

// varint reads git's variable-length offset encoding. The cursor fails if the number exceeds limit.
func (c *cursor) varint(limit int) int {
	for n := 0; n <= limit; n = (n + 1) << 7 {
		b := c.number(1)
		n |= b & 0x7f
		if b < 0x80 && n <= limit {
			return n
		}
	}
	c.rest = nil
	c.failed = true
	return 0
}
