package index

// sieve remembers roughly which keys a map has. Most names are in none, and
// hashing them to learn so was a third of a decision's time.
type sieve [4]uint64

func (s *sieve) add(key string) {
	bit := sieveBit(key)
	s[bit/64] |= 1 << (bit % 64)
}

func (s *sieve) mayHave(key string) bool {
	bit := sieveBit(key)
	return s[bit/64]&(1<<(bit%64)) != 0
}

func sieveBit(key string) uint8 {
	if key == "" {
		return 0
	}
	return key[0]*7 + key[len(key)-1]*29 + uint8(len(key))
}
