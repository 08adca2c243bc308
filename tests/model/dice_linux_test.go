package model

import (
	"slices"

	"pgregory.net/rapid"
)

// dice make even choices. rapid's own favour the first few of anything, which
// would starve the rest; these still shrink towards the first.
type dice struct{ t *rapid.T }

var anyNumber = rapid.Uint64()

func (d dice) below(n int) int {
	const goldenRatio = 0x9e3779b97f4a7c15
	return int((anyNumber.Draw(d.t, "") * goldenRatio >> 32) % uint64(n))
}

func (d dice) oneIn(n int) bool { return d.below(n) == n-1 }

func pick[T any](d dice, from ...T) T { return from[d.below(len(from))] }

// some picks at least one and at most n, with no repeats.
func some(d dice, n int, draw func(dice) string) (picked []string) {
	for range 1 + d.below(n) {
		if one := draw(d); !slices.Contains(picked, one) {
			picked = append(picked, one)
		}
	}
	return picked
}

// generator makes one line of a failure's report out of all that draw rolls.
func generator[T any](draw func(dice) T) *rapid.Generator[T] {
	return rapid.Custom(func(t *rapid.T) T { return draw(dice{t}) })
}
