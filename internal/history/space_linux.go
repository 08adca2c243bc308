package history

// space shares a root's max_size among its sessions. The newest comes first.
type space struct {
	pruner
	// own is what this session's history takes, and others what the root's other ones do.
	own, others int64
	// spare are the histories that can make way, oldest first, each with its Bytes.
	spare []stored
}

// measure counts the root's histories, all but the one with the given id.
func (s *space) measure(root, except string) {
	for _, other := range s.survey() {
		if string(other.Root) != root || other.id == except {
			continue
		}
		other.Bytes = other.size(other.about)
		if s.others += other.Bytes; !other.live {
			s.spare = append(s.spare, other)
		}
	}
}

// take makes room for size bytes more. It removes nothing if that would not be enough.
func (s *space) take(size, limit int64) bool {
	excess := s.own + s.others + size - limit
	needed := 0
	for ; excess > 0 && needed < len(s.spare); needed++ {
		excess -= s.spare[needed].Bytes
	}
	if excess > 0 {
		return false
	}
	for _, old := range s.spare[:needed] {
		if _, found := Usage(s.stateDir, old.id); !found || s.remove(old) {
			s.others -= old.Bytes
		}
	}
	if s.spare = s.spare[needed:]; s.own+s.others+size > limit {
		return s.take(size, limit)
	}
	s.own += size
	return true
}
