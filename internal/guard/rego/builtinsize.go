package rego

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"
)

// Sizes are in bytes. They are floats, so that a product of two cannot overflow.
const (
	// maxValueSize bounds what a built-in takes or makes. It is twice the largest event.
	maxValueSize float64 = 32 << 20
	// itemSize is what each value counts, besides its text.
	itemSize float64 = 16
)

// A built-in can allocate gigabytes in one step, before the limiter is polled, and Go cannot recover from a failed
// allocation. So each built-in first checks the size of its work. OPA keeps one table of built-ins for the process.
func init() {
	for _, builtin := range ast.Builtins {
		run := topdown.GetBuiltin(builtin.Name)
		if run != nil && buildsValue(builtin) {
			topdown.RegisterBuiltinFunc(builtin.Name, withSizeCheck(builtin, run))
		}
	}
}

// buildsValue is false for tests and lookups. Rules call those most, and measuring their operands would slow them.
func buildsValue(builtin *ast.Builtin) bool {
	if builtin == ast.Count || builtin == ast.ObjectGet {
		return false
	}
	if strings.HasSuffix(builtin.Name, "is_valid") {
		return true // it parses its operand
	}
	return types.Compare(builtin.Decl.Result(), types.B) != 0
}

func withSizeCheck(builtin *ast.Builtin, run topdown.BuiltinFunc) topdown.BuiltinFunc {
	arity := builtin.Decl.Arity()
	growth := growthOf(builtin)
	return func(call topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
		size := 0.0
		for _, operand := range operands[:arity] {
			size = addSize(size, operand)
		}
		if size <= maxValueSize && growth != nil {
			size += growth(operands)
		}
		if size > maxValueSize {
			err := fmt.Errorf("%s: %s would take too much memory; the limit for one value is %v MiB",
				sourceOf(call.Location), builtin.Name, maxValueSize/(1<<20))
			return topdown.Halt{Err: err}
		}
		return run(call, operands, yield)
	}
}

// addSize adds a value's size to total. A part that occurs twice counts twice, as it would in a copy.
// The count stops soon after it passes maxValueSize.
func addSize(total float64, term *ast.Term) float64 {
	total += itemSize
	add := func(part *ast.Term) (stop bool) {
		total = addSize(total, part)
		return total > maxValueSize
	}
	switch value := term.Value.(type) {
	case ast.String:
		total += float64(len(value))
	case ast.Number:
		total += float64(len(value))
	case *ast.Array:
		value.Until(add)
	case ast.Set:
		value.Until(add)
	case ast.Object:
		value.Until(func(key, part *ast.Term) bool { return add(key) || add(part) })
	}
	return total
}

// growthOf returns a function that estimates how much larger a built-in's result can be than its operands.
// It returns nil if the result is at most a few times their size, or if the built-in polls the limiter as it grows.
func growthOf(builtin *ast.Builtin) func(operands []*ast.Term) float64 {
	switch builtin {
	case ast.Concat:
		return separatorsSize
	case ast.Sprintf:
		return verbsSize
	case ast.Split:
		return piecesSize
	case ast.RegexReplace:
		return replacementsSize
	case ast.JSONMarshalWithOptions:
		return indentsSize
	case ast.BitsShiftLeft:
		return shiftSize
	}
	if parsesText(builtin) {
		return parsedSize
	}
	return nil
}

// parsesText reports whether a built-in may turn text into many values, as json.unmarshal and regex.split do.
func parsesText(builtin *ast.Builtin) bool {
	operands := builtin.Decl.FuncArgs()
	result := builtin.Decl.Result()
	takesText := types.Compare(operands.Arg(0), types.S) == 0
	givesScalar := types.Compare(result, types.S) == 0 || types.Compare(result, types.N) == 0
	return takesText && !givesScalar
}

// textOf returns "" for a value that is not text. The built-in then reports the wrong type itself.
func textOf(term *ast.Term) string {
	text, _ := term.Value.(ast.String)
	return string(text)
}

// parsedSize assumes that every second byte of text starts a value.
func parsedSize(operands []*ast.Term) float64 {
	length := 0
	for _, operand := range operands {
		length += len(textOf(operand))
	}
	return float64(length) / 2 * itemSize
}

func separatorsSize(operands []*ast.Term) float64 {
	list, isList := operands[1].Value.(interface{ Len() int })
	if !isList {
		return 0
	}
	return float64(len(textOf(operands[0]))) * float64(list.Len())
}

func piecesSize(operands []*ast.Term) float64 {
	return float64(strings.Count(textOf(operands[0]), textOf(operands[1]))) * itemSize
}

// wideVerb matches a verb of sprintf whose width or precision can be 1000 or more.
var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*(\*|\d{4})`)

func verbsSize(operands []*ast.Term) float64 {
	const narrowWidth, maxWidth = 1e3, 1e7 // package fmt accepts no more than the latter
	format := textOf(operands[0])
	size := narrowWidth * float64(strings.Count(format, "%"))
	if size > maxValueSize {
		return size
	}
	size += maxWidth * float64(len(wideVerb.FindAllStringIndex(format, -1)))
	// A verb with an index, such as %[1]s, can repeat an operand.
	indexes := strings.Count(format, "[")
	return size + float64(indexes)*addSize(0, operands[1])
}

// replacementsSize counts the list of matches, and a copy of the text for each reference such as $0.
func replacementsSize(operands []*ast.Term) float64 {
	references := strings.Count(textOf(operands[2]), "$")
	return parsedSize(operands) + float64(references)*float64(len(textOf(operands[0])))
}

// indentsSize counts the options, which hold the prefix and the indent, once for each value.
func indentsSize(operands []*ast.Term) float64 {
	return addSize(0, operands[0]) / itemSize * addSize(0, operands[1])
}

// shiftSize counts a byte for each bit, which is more than the result's decimal digits.
func shiftSize(operands []*ast.Term) float64 {
	number, isNumber := operands[1].Value.(ast.Number)
	if !isNumber {
		return 0
	}
	bits, fits := number.Float64()
	if !fits {
		return math.Inf(1)
	}
	return bits
}
