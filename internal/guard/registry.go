package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sandboxfs/sandboxfs/policy"
)

// kind describes an optional guard, which runs only if a policy names it.
type kind struct {
	name string
	// order is the guard's place in the pipeline, lowest first. Guards below rulesOrder run before the policy's rules.
	order int
	// keys are the settings that the guard accepts, besides advisory.
	keys []string
	// build makes the guard. It reports mistakes through settings.fail, and its result is then discarded.
	build func(*settings) guard
	// isList means that the policy gives a list, each item of which is a guard of its own.
	isList bool
}

const (
	// rulesOrder is the place of the policy's own rules among the optional guards.
	rulesOrder = 100
	// maxListItems bounds the items of a guard that is a list.
	maxListItems = 16
)

// kinds holds the optional guards, sorted by order. It does not change after package initialization.
var kinds []kind

// register adds an optional guard. Each guard calls it from an init function in its own file.
func register(k kind) {
	for _, other := range kinds {
		if other.name == k.name || other.order == k.order {
			panic("the guards " + other.name + " and " + k.name + " have the same name or order")
		}
	}
	kinds = append(kinds, k)
	slices.SortFunc(kinds, func(a, b kind) int { return cmp.Compare(a.order, b.order) })
}

// optional builds the guards that the policy names: those that run before its rules, and those that run after.
func (b *build) optional(sections []policy.Section) (before, after []stage, err error) {
	var names []string
	for _, k := range kinds {
		names = append(names, k.name)
	}
	blocks := map[string][]block{}
	for i := range sections {
		fields, err := sections[i].Value.Fields(append(names, advisoryKey)...)
		if err != nil {
			return nil, nil, err
		}
		for name, value := range fields {
			blocks[name] = append(blocks[name], block{Value: value, section: &sections[i]})
		}
	}
	advisory := b.settings(advisoryKey, blocks[advisoryKey], "promote")
	promotions := readPromotions(advisory, names)
	if advisory.err != nil {
		return nil, nil, advisory.err
	}
	for _, k := range kinds {
		stages, err := b.stages(k, blocks[k.name], promotions)
		if err != nil {
			return nil, nil, err
		}
		if k.order < rulesOrder {
			before = append(before, stages...)
		} else {
			after = append(after, stages...)
		}
	}
	return before, after, nil
}

// stages builds the guards of one kind.
func (b *build) stages(k kind, blocks []block, promotions []promotion) ([]stage, error) {
	var stages []stage
	keys := append(slices.Clone(k.keys), advisoryKey)
	for i, group := range k.split(blocks) {
		s := b.settings(k.name, group, keys...)
		s.need(i < maxListItems, fmt.Sprintf("to have at most %d items", maxListItems))
		if s.err != nil {
			return nil, s.err
		}
		built := stage{name: k.name, guard: k.build(s), source: group[len(group)-1].Source()}
		built.advise(s, promotions)
		if s.err != nil {
			return nil, s.err
		}
		stages = append(stages, built)
	}
	return stages, nil
}

// split groups blocks by guard: all of them for one guard, or one item for each guard of a list.
func (k kind) split(blocks []block) (guards [][]block) {
	if blocks != nil && !k.isList {
		return [][]block{blocks}
	}
	for _, b := range blocks {
		for _, item := range b.List() {
			guards = append(guards, []block{{Value: item, section: b.section}})
		}
	}
	return guards
}

// settings reads the fields of each block. A key that is not among keys is recorded as a mistake.
func (b *build) settings(name string, blocks []block, keys ...string) *settings {
	s := &settings{name: name, blocks: blocks, build: b}
	for i := range blocks {
		blocks[i].fields = s.fields(blocks[i].Value, keys...)
	}
	return s
}
