package guard

func newEgressAllowlist(s *settings) guard {
	s.need(false, "a later version of sandboxfs")
	return nil
}
