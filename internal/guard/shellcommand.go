package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard/secrets"
	"github.com/sandboxfs/sandboxfs/internal/hook/shellparse"
	"github.com/sandboxfs/sandboxfs/policy"
)

func init() {
	register(kind{
		name:  "shell-command",
		order: 110,
		keys:  []string{"forbidden_patterns"},
		build: newShellCommand,
	})
}

const leaveToUser = "if it is really needed, ask the user to run it"

// shellCommand refuses a command line that is known to be dangerous, or that the mount would refuse part of.
type shellCommand struct {
	nonFSGuard
	forbidden []secrets.Pattern
	// These say which of the guard's built-in rules are enabled.
	dangerous, revealing, arguments bool
}

func (g *shellCommand) info() info {
	return info{offMount: true, callJudge: g, summary: g.summary}
}

func newShellCommand(s *settings) guard {
	return &shellCommand{
		forbidden: s.regexps("forbidden_patterns"),
		dangerous: s.recordRule(dangerousID, ""),
		revealing: s.recordRule(revealingID, ""),
		arguments: s.recordRule(argumentsID, ""),
	}
}

// judgeCall never quotes the command line in a reason, because the line may hold a secret.
func (g *shellCommand) judgeCall(c *Call) policy.Decision {
	if c.Command == "" {
		return allow
	}
	line := new(shellparse.Line)
	var err error
	if !c.NotBash {
		line, err = shellparse.Read(c.Command, shellparse.Folders{Dir: c.Dir, Home: c.Home})
	}
	if err != nil {
		return policy.Decision{
			Reason:      fmt.Sprintf("the command line cannot be checked: %.200s", err),
			Alternative: "write it in plain Bash, with an array's keys quoted, or as several simpler commands",
		}
	}
	if line.Danger != "" && g.dangerous {
		return policy.Decision{RuleID: dangerousID, Reason: "it would " + line.Danger, Alternative: leaveToUser}
	}
	for _, p := range g.forbidden {
		if p.Regexp.MatchString(c.Command) || slices.ContainsFunc(line.Commands, p.Regexp.MatchString) {
			return policy.Decision{Reason: "the command line is forbidden, as it has " + withArticle(p.Kind), Alternative: leaveToUser}
		}
	}
	if i := slices.IndexFunc(line.Revealed, isHomeCredential); i >= 0 && g.revealing {
		return policy.Decision{RuleID: revealingID, Reason: "it would reveal " + quote.Single("~/"+line.Revealed[i]) + ", a path that holds credentials"}
	}
	if !g.arguments {
		return allow
	}
	for _, use := range line.Uses {
		// An ask is left to the mount, or a person would be asked twice.
		if d := c.Try(use); d.Verdict == policy.Deny {
			d.RuleID = cmp.Or(d.RuleID, argumentsID)
			return d
		}
	}
	return allow
}

// isHomeCredential looks only among a home directory's dotfiles, because any other directory in it may be the root.
func isHomeCredential(path string) bool {
	return strings.HasPrefix(path, ".") && !strings.HasSuffix(path, ".pub") && IsDefaultCredential(path)
}

func (g *shellCommand) summary() string {
	text := "through the hook, a command line is refused if it is known to be dangerous or names a protected path"
	if g.forbidden != nil {
		text += ", or matches a forbidden pattern"
	}
	return text
}
