package index

// keyFilter is a 256-bit Bloom filter, with one hash, of a map's keys. Most names that are looked up are not in the map,
// and without the filter hashing them took a third of a decision's time.
type keyFilter [4]uint64

func (s *keyFilter) add(key string) {
	bit := filterBit(key)
	s[bit/64] |= 1 << (bit % 64)
}

func (s *keyFilter) mayHave(key string) bool {
	bit := filterBit(key)
	return s[bit/64]&(1<<(bit%64)) != 0
}

func filterBit(key string) uint8 {
	if key == "" {
		return 0
	}
	return key[0]*7 + key[len(key)-1]*29 + uint8(len(key))
}
