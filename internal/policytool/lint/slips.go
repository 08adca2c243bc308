package lint

// This file mends the usual ways to miswrite a pattern. Each function gives nothing for a text that is not written in its way.

import (
	"path"
	"strings"
)

var (
	// leadingVariable matches $ROOT/, ${ROOT}/, $(pwd)/, %CD%\ and {{root}}/.
	leadingVariable = compileOnce(`^(\$[A-Z_]+|\$\{[^}]*\}|\$\([^)]*\)|%\w+%|\{\{[^}]*\}\})[/\\]`)
	drive           = compileOnce(`^[A-Za-z]:[/\\]`)
	// regexpSign matches what only a regular expression has.
	regexpSign = compileOnce(`^\^|\$$|\.\+|\([^)]*\|[^)]*\)|\\[dws][+*]|\.\*\\\.`)
	// windowsSeparator matches a backslash that escapes nothing special, or that ends a name before a wildcard.
	windowsSeparator = compileOnce(`\\[\w\\]|[\w.]\\[*.]`)
	alternatives     = compileOnce(`\((?:\?:)?([^()]*)\)`)
)

func withoutVariable(text string) []string {
	if variable := leadingVariable().FindString(text); variable != "" {
		return []string{strings.ReplaceAll(text[len(variable):], `\`, "/")}
	}
	return nil
}

func fromWindows(text string) []string {
	if regexpSign().MatchString(text) || !windowsSeparator().MatchString(text) && !drive().MatchString(text) {
		return nil
	}
	slashed := path.Clean(strings.ReplaceAll(text, `\`, "/"))
	if drive().MatchString(text) {
		return []string{"**/" + path.Base(strings.TrimRight(slashed, "/*"))}
	}
	if dir, isAll := strings.CutSuffix(slashed, "/*"); isAll {
		return []string{dir + "/**"}
	}
	return []string{slashed}
}

func fromRegexp(text string) []string {
	if !regexpSign().MatchString(text) {
		return nil
	}
	return []string{globFor(text)}
}

// fromDotStar is for a text such as src/.*, which is also a sound glob for dotfiles.
func fromDotStar(text string) []string {
	if !strings.HasSuffix(text, "/.*") {
		return nil
	}
	return []string{globFor(text)}
}

// globFor gives the glob that is nearest to a regular expression.
func globFor(expression string) string {
	text := strings.TrimSuffix(strings.TrimPrefix(expression, "^"), "$")
	text = alternatives().ReplaceAllStringFunc(text, func(group string) string {
		return "{" + strings.ReplaceAll(alternatives().FindStringSubmatch(group)[1], "|", ",") + "}"
	})
	text = strings.NewReplacer(`\.`, ".", `\/`, "/", ".*", "*", ".+", "*", "[^/]*", "*", "[^/]+", "*", `\d+`, "*", `\w+`, "*", `\d*`, "*", `\w*`, "*").Replace(text)
	dir, name := path.Split(text)
	switch {
	case name == "*":
		return dir + "**"
	case dir != "" && strings.HasPrefix(name, "*"):
		return dir + "**/" + name
	case strings.HasPrefix(expression, `\.`):
		return "*" + text
	}
	return text
}

func splitAt(separators string) func(string) []string {
	return func(text string) []string {
		if strings.ContainsAny(text, "{[") {
			return nil
		}
		parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(separators, r) })
		if len(parts) < 2 {
			return nil
		}
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		return parts
	}
}

// atAnyDepth lets a pattern start anywhere, or its last name lie at any depth. One that starts with ./ is meant for the top.
func atAnyDepth(text string) []string {
	dir, name := path.Split(text)
	switch {
	case strings.HasPrefix(text, "./") || strings.HasPrefix(text, "**/") || strings.HasPrefix(text, "sandbox/"):
		return nil
	case dir != "" && !strings.Contains(dir, "**") && strings.Contains(name, "*") && strings.Trim(name, "*") != "":
		return []string{"**/" + dir + "**/" + name}
	}
	return []string{"**/" + text}
}
