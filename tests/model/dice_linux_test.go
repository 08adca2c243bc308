package model

import (
	"math/bits"
	"slices"

	"pgregory.net/rapid"
)

// dice make even choices. rapid's own favour the first few of anything, which
// would starve the rest; these still shrink towards the first.
type dice struct{ t *rapid.T }

var coin = rapid.Bool()

func (d dice) below(n int) int {
	tosses, fraction := bits.Len(uint(n))+3, 0
	for range tosses {
		if fraction *= 2; coin.Draw(d.t, "") {
			fraction++
		}
	}
	return fraction * n >> tosses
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
