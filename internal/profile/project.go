package profile

import "github.com/sandboxfs/sandboxfs/internal/setting"

// Project is what an agent keeps in a root. Its paths are relative to the root.
type Project struct {
	// Locked are settings that cannot be changed, since the agent would obey them outside.
	Locked []string
	// Private are settings of which the sandbox has a copy of its own.
	Private []string
}

func (r *reader) project(v setting.Value) Project {
	fields, err := v.Fields("locked", "private")
	r.fail(err)
	return Project{
		Locked:  r.relativePaths(fields["locked"]),
		Private: r.relativePaths(fields["private"]),
	}
}
