package hushspec

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// These are a guard's limits on its regular expressions.
const (
	maxRegexps     = 200
	maxRegexpBytes = 2000
)

// spaceClasses replace \s and \S inside brackets. HushSpec counts a vertical tab as a space, as these do, and Go's \s does not.
var spaceClasses = map[string]string{`\s`: "[:space:]", `\S`: "[:^space:]"}

// convertRegexp returns a guard's regular expression for a HushSpec one. earlier is the number that the guard already has.
func convertRegexp(text string, earlier int) (string, error) {
	text = replaceSpaceClasses(text)
	if earlier >= maxRegexps || len(text) > maxRegexpBytes {
		return "", fmt.Errorf("a guard takes at most %d regular expressions, of %d bytes each; join or shorten them", maxRegexps, maxRegexpBytes)
	}
	compiled, err := regexp.Compile(text)
	if err != nil {
		return "", err
	}
	if compiled.MatchString("") {
		return "", errors.New("it matches empty text, which a guard does not take; make some part of it required")
	}
	return text, nil
}

func replaceSpaceClasses(text string) string {
	var result strings.Builder
	inBrackets := false
	for text != "" {
		token := text[:1]
		if token == `\` {
			token = text[:min(2, len(text))]
		}
		text = text[len(token):]
		if token == "[" || token == "]" {
			inBrackets = token == "["
		}
		class, isSpaceClass := spaceClasses[token]
		switch {
		case !isSpaceClass:
			result.WriteString(token)
		case inBrackets:
			result.WriteString(class)
		default:
			result.WriteString("[" + class + "]")
		}
	}
	return result.String()
}

// mayNeedDiffMarker reports whether a regular expression may rely on the + that starts an added line in a diff.
// That is so if it is anchored at the start of a line, or has a literal +.
func mayNeedDiffMarker(text string) bool {
	parsed, err := syntax.Parse(text, syntax.Perl)
	return err == nil && hasAnchorOrPlus(parsed)
}

func hasAnchorOrPlus(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpBeginText:
		return true
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '+')
	}
	return slices.ContainsFunc(re.Sub, hasAnchorOrPlus)
}
