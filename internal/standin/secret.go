package standin

// Secret is a value that the sandbox has only a stand-in for.
type Secret struct {
	StandIn, Value string
	// Name is the variable or the key that has it, or "".
	Name string
	// Sites are the URLs of the hosts that it is for, where its own source says so.
	Sites []string
}

// Choice is what the user has said of a variable or a key.
type Choice uint8

// The choices. A bound secret gets a stand-in that can be swapped for it.
const (
	Unbound Choice = iota
	Bound
	Shown
)
