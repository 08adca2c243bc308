package guard

func newShellCommand(s *settings) guard {
	s.need(false, "a later version of sandboxfs")
	return nil
}
