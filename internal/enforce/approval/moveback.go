package approval

// An editor moves a file aside before it saves, and moves it back if the save fails. That undoes an approved move, so it
// needs no further question, as long as the file is the same and unchanged.

import "slices"

// maxMoves is how many of the latest approved moves can be taken back.
const maxMoves = 64

// Move is a rename of a file to a free name.
type Move struct {
	From, To string
	// File identifies the file, its mode and its content. Its value must be comparable.
	File any
}

// NoteMove remembers a move that a person has approved.
func (q *Queue) NoteMove(m Move) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.moves = append(q.moves, m)
	if len(q.moves) > maxMoves {
		q.moves = slices.Delete(q.moves, 0, 1)
	}
}

// TakeMoveBack reports whether back undoes an approved move. Each can be undone once.
func (q *Queue) TakeMoveBack(back Move) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.Index(q.moves, Move{From: back.To, To: back.From, File: back.File})
	if i < 0 {
		return false
	}
	q.moves = slices.Delete(q.moves, i, i+1)
	return true
}
