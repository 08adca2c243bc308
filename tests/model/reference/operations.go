package reference

// Access is what an open asks for.
type Access struct{ Read, Write, Append, Truncate, Create, Exclusive bool }

// Handle is an open file.
type Handle struct {
	Access
	Inode uint64
	// Name follows the file through renames. Opened is what it was at first.
	Name, Opened string
	Unlinked     bool
	// WasHidden says that a reload has hidden its name since it was opened.
	WasHidden bool
	Created   bool
	// OpenedUnder is the policy that was in force at the open. A reload does not change the handle's rights.
	OpenedUnder *Model
	// Approved says that a person allowed the open, so the handle has rights that its name does not give.
	Approved bool
}

// Scratch is a file that the caller made and has not renamed.
type Scratch struct {
	Name      string
	Exclusive bool
	// Still says whether it counts as scratch.
	Still Bounds
}

// State is all that a verdict depends on, besides the terms.
type State struct {
	Tree    Tree
	Handles []*Handle
	Scratch map[uint64]Scratch
}

// Read judges reading a file's content or attributes.
func (m *Model) Read(name string) Bounds { return m.may(name, reading) }

// Copy judges being the source of copy_file_range.
func (m *Model) Copy(name string) Bounds { return m.may(name, copying) }

// Change judges any change to what exists.
func (m *Model) Change(name string) Bounds { return m.may(name, changing) }

// Append judges opening what exists with O_APPEND.
func (m *Model) Append(name string) Bounds { return m.may(name, appending) }

// Create judges making a regular file.
func (m *Model) Create(name string) Bounds { return m.may(name, creating) }

// Move judges name as a rename's source.
func (m *Model) Move(name string) Bounds { return m.may(name, moving) }

// Delete judges removing what is not scratch.
func (m *Model) Delete(name string) Bounds { return m.may(name, deleting) }

// List judges listing a folder, and appearing in a listing. Neither ever asks.
func (m *Model) List(name string, kind Kind) Bounds {
	if m.decide(name, listing) == Ask {
		return Allowed
	} else if kind == Folder {
		return m.way(name, listing)
	}
	return m.may(name, listing)
}

// Make judges making anything but a regular file.
func (m *Model) Make(name string, kind Kind) Bounds {
	if kind == Folder {
		return m.way(name, makingDir)
	}
	answer := m.may(name, linking).And(m.Create(name))
	if kind == Symlink {
		answer = answer.And(m.SymlinkMayStand(name))
	}
	return answer
}

// Open judges opening a regular file.
func (m *Model) Open(name string, exists bool, a Access) Bounds {
	answer := Allowed
	switch {
	case !exists && a.Append:
		answer = m.may(name, beginning)
	case !exists:
		answer = m.Create(name)
	case a.Truncate || a.Write && !a.Append:
		answer = m.Change(name)
	case a.Write:
		answer = m.Append(name)
	}
	if a.Read {
		answer = answer.And(m.Read(name))
	}
	return answer
}

// Overwrite judges replacing or cutting what a file holds, through a handle open
// for writing. A handle keeps the rights of the name that opened it, so m must be h.OpenedUnder.
func (m *Model) Overwrite(h *Handle) Bounds {
	switch {
	case !h.Append, h.Truncate && !h.Created:
		return Allowed
	case h.Created:
		return agreed("which right a new file's appending handle needs", m.Change(h.Opened), m.Create(h.Opened))
	}
	return m.Change(h.Opened)
}

func agreed(doubt string, answers ...Bounds) Bounds {
	for _, answer := range answers {
		if answer.MustAllow() != answers[0].MustAllow() {
			return Either(doubt)
		}
	}
	return answers[0]
}

// SetMetadata judges a change of mode, times or attributes.
func (m *Model) SetMetadata(s State, name string) Bounds {
	return m.Change(name).Or(s.scratch(name).Still.And(m.Create(name)))
}

// Remove judges unlink and rmdir.
func (m *Model) Remove(s State, name string) Bounds {
	return m.Delete(name).Or(s.scratch(name).Still.And(when(s.scratch(name).Exclusive)))
}

func (s State) scratch(name string) Scratch {
	scratch := s.Scratch[s.Tree[name].Inode]
	if scratch.Name != name {
		scratch.Still = scratch.Still.And(Either("a scratch file was linked, or moved with its folder"))
	}
	return scratch
}

// DoubtScratch leaves it open whether a file is still scratch.
func (s State) DoubtScratch(inode uint64, doubt string) {
	if scratch, found := s.Scratch[inode]; found {
		scratch.Still = scratch.Still.And(Either(doubt))
		s.Scratch[inode] = scratch
	}
}

// ForgetScratch is DoubtScratch even for a file that did not count as scratch before.
func (s State) ForgetScratch(inode uint64, doubt string) {
	if scratch, found := s.Scratch[inode]; found {
		scratch.Still = Either(doubt)
		s.Scratch[inode] = scratch
	}
}

// BecomesScratch says whether a file that was just created is scratch.
func (m *Model) BecomesScratch(name string) Bounds {
	answer := when(m.Create(name).MustAllow())
	names := func(p pattern) bool { return p.glob == prefixed(name) }
	for _, all := range m.paths {
		for _, p := range all {
			if names(p) {
				return Refused
			}
		}
	}
	for _, p := range m.everyPattern() {
		if names(p) {
			return answer.And(Either("an exception or a scope names a scratch file"))
		}
	}
	return answer
}

// CopyFrom judges a handle as the source of copy_file_range.
func (m *Model) CopyFrom(h *Handle) Bounds {
	if h.Unlinked {
		return Either("an open file has lost its name")
	}
	return agreed("which name judges a copy", m.Copy(h.Name), m.Copy(h.Opened))
}

// SetMetadataThrough is SetMetadata for an open file.
func (m *Model) SetMetadataThrough(s State, h *Handle) Bounds {
	if h.Unlinked {
		return Either("an open file has lost its name")
	}
	return m.SetMetadata(s, h.Name)
}
