package jail

func probes() map[string]func() error { return nil }
