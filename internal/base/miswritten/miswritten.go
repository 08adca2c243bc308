// Package miswritten knows the usual ways to miswrite a pattern, and what was meant.
package miswritten

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// Slip is one way to miswrite a pattern.
type Slip struct {
	// Why says why the pattern does not do what it seems to.
	Why string
	// Mend gives the patterns that the author may have meant. It gives none for a text that is not written in this way.
	Mend func(text string) []string
	// IsSure says that no author means such a text as a glob.
	IsSure bool
}

// Slips lists them, the surest first.
func Slips() []Slip {
	const (
		notRegexp = "it is read as a glob, and not as a regular expression"
		notList   = "it is read as one name, and not as a list"
		onlyAtTop = "it matches only at the top"
	)
	return []Slip{
		{Why: "variables are not expanded", Mend: withoutVariable, IsSure: true},
		{Why: "it is read as a glob, and not as a Windows path", Mend: fromWindows, IsSure: true},
		{Why: notRegexp, Mend: fromRegexp, IsSure: true},
		{Why: notList, Mend: splitAt(",;|"), IsSure: true},
		{Why: notList, Mend: splitAt(" ")},
		{Why: notRegexp, Mend: fromDotStar},
		{Why: "it does not reach into subfolders", Mend: intoSubfolders},
		{Why: "*/ stands for exactly one folder", Mend: fromLeadingStar},
		{Why: onlyAtTop, Mend: inAnyFolder},
		{Why: onlyAtTop + ", and not in subfolders", Mend: atAnyDepth},
	}
}

// AsYAML gives patterns as the value of a key.
func AsYAML(patterns []string) string {
	var quoted []string
	for _, text := range patterns {
		quoted = append(quoted, "'"+strings.ReplaceAll(text, "'", "''")+"'")
	}
	if len(quoted) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func compileOnce(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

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
	text = strings.NewReplacer(
		`\.`, ".", `\/`, "/",
		".*", "*", ".+", "*", "[^/]*", "*", "[^/]+", "*", `\d+`, "*", `\w+`, "*", `\d*`, "*", `\w*`, "*",
	).Replace(text)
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

// intoSubfolders lets a last name such as *.yml lie at any depth beneath its folder.
func intoSubfolders(text string) []string {
	dir, name := path.Split(text)
	if dir == "" || dir == "./" || dir == "sandbox/" || strings.Contains(dir, "*") || !strings.Contains(name, "*") || strings.Trim(name, "*") == "" {
		return nil
	}
	return []string{dir + "**/" + name}
}

func fromLeadingStar(text string) []string {
	if !strings.HasPrefix(text, "*/") {
		return nil
	}
	return []string{"*" + text}
}

// inAnyFolder lets a pattern start anywhere. One that starts with ./ is meant for the top.
func inAnyFolder(text string) []string {
	switch first, _, _ := strings.Cut(text, "/"); first {
	case ".", "*", "**", "sandbox":
		return nil
	}
	return []string{"**/" + text}
}

func atAnyDepth(text string) []string {
	deeper := intoSubfolders(text)
	if deeper == nil {
		return nil
	}
	return inAnyFolder(deeper[0])
}
