package groups

// Tool is one tool name, with the operation that it stands for.
type Tool struct {
	Name, Group string
	// Existing and Absent are the operation on a path that exists, and on one that does not.
	Existing, Absent Op
}

// Tools lists every tool, group by group.
func Tools() []Tool {
	return []Tool{
		{"read", "read", Read, Read},
		{"inspect", "read", Inspect, Inspect},
		{"list_dir", "search", List, List},
		{"glob", "search", List, List},
		{"grep", "search", Grep, Grep},
		{"write", "mutate-content", Edit, Create},
		{"edit", "mutate-content", Edit, Edit},
		{"append", "mutate-content", Append, CreateAppend},
		{"create_dir", "mutate-structure", Mkdir, Mkdir},
		{"delete", "mutate-structure", Delete, Delete},
		{"move", "mutate-structure", Move, Move},
		{"copy", "mutate-structure", Copy, Copy},
		{"link", "mutate-structure", Link, Link},
	}
}
