package shellparse

import (
	"path"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
)

const (
	// nameOnly lists the programs that do not open their path arguments, or whose paths may be on another machine.
	nameOnly = "printf test [ ls stat du df tree realpath readlink basename dirname which type ln git gh sandboxfs ssh fd fdfind docker podman kubectl"
	// revealing lists the programs that print, copy or send a file. ssh-add is not one, since it only uses a key.
	revealing = "cat tac head tail less more strings base64 xxd od hexdump grep rg sed awk jq cp scp rsync tar zip curl"
	// relaying lists the programs that print, copy or send only their standard input.
	relaying = "nc ncat netcat socat ssh tee"
	// counts lists the long options of grep and rg that take a number.
	counts = "max-count after-context before-context context"
)

// usage is what a program does to its operands.
type usage struct {
	options
	op groups.Op
	// skipFirst means that the first operand is a pattern, a script or a mode, and not a path.
	skipFirst bool
	// destinationOp is done to the last operand, or inside it if it is a directory. Stat means that there is no destination.
	destinationOp groups.Op
	// sends means that the last operand is a destination that may be on another machine.
	sends bool
}

var (
	intoFolder = options{"St", "suffix target-directory"}
	grep       = usage{options: options{"ABCdDefm", "regexp file include exclude exclude-dir " + counts}, op: groups.Read, skipFirst: true}
	// usages omits the programs that only read their arguments, because that is assumed of any program not listed.
	usages = map[string]usage{
		"grep": grep, "egrep": grep, "fgrep": grep,
		"ag": grep, "ack": grep,
		"rg": {
			options:   options{"ABCdefgjmMrtT", "regexp file glob iglob type type-not replace max-depth " + counts},
			op:        groups.Read,
			skipFirst: true,
		},
		"sed":      {options: options{"ef", "expression file"}, op: groups.Read, skipFirst: true},
		"awk":      {options: options{"Ffv", ""}, op: groups.Read, skipFirst: true},
		"jq":       {options: options{"", "indent"}, op: groups.Read, skipFirst: true},
		"yq":       {options: options{"opI", "output-format input-format indent"}, op: groups.Read, skipFirst: true},
		"scp":      {options: options{"cFiJloPS", ""}, op: groups.Read, sends: true},
		"rsync":    {options: options{"BefMT", "exclude include filter rsh"}, op: groups.Read, sends: true},
		"diff":     {options: options{"xI", "exclude"}, op: groups.Read},
		"cp":       {options: intoFolder, op: groups.Read, destinationOp: groups.Edit},
		"mv":       {options: intoFolder, op: groups.Move, destinationOp: groups.MoveIn},
		"rm":       {op: groups.Delete},
		"rmdir":    {op: groups.Delete},
		"unlink":   {op: groups.Delete},
		"mkdir":    {options: options{"m", "mode"}, op: groups.Mkdir},
		"tee":      {op: groups.Edit},
		"touch":    {options: options{"drt", "date reference"}, op: groups.Edit},
		"truncate": {options: options{"rs", "reference size"}, op: groups.Edit},
		"shred":    {options: options{"ns", ""}, op: groups.Edit},
		"chmod":    {op: groups.Edit, skipFirst: true},
		"chown":    {op: groups.Edit, skipFirst: true},
	}
)

// recordArguments records what a command does to the paths among its arguments.
func (r *reader) recordArguments(c command) {
	name := c.program()
	u, known := usages[name]
	if !known {
		r.guessArguments(c)
		return
	}
	operands := c.operands(u.options)
	flags := u.onlyOptions(c)
	switch {
	case name == "tee" && flags.has("a", "append"):
		u.op = groups.Append
	case name == "sed" && flags.has("i", "in-place"):
		u.op = groups.Edit
	case name == "chmod" && flags.has("rwxX", "reference"): // a mode such as -x looks like an option
		u.skipFirst = false
	case name == "yq" && len(operands) > 0 && among(operands[0].text, "e eval ea eval-all"):
		operands = operands[1:]
	case u.sends && len(operands) > 0:
		operands = operands[:len(operands)-1]
	case name == "jq":
		for _, w := range flags.words {
			if among(w.text, "--arg --argjson --slurpfile --rawfile") {
				operands = operands[min(2, len(operands)):]
			}
		}
	case u.destinationOp != groups.Stat && flags.has("t", "target-directory"):
		u.destinationOp = groups.Stat
	}
	patternIsInOption := strings.Contains(u.letters, "f") && flags.has("ef", "regexp", "expression", "file")
	if u.skipFirst && len(operands) > 0 && !patternIsInOption {
		operands = operands[1:]
	}
	var destination word
	if last := len(operands) - 1; u.destinationOp != groups.Stat && last > 0 {
		destination = operands[last]
		operands = operands[:last]
		if r.made[path.Clean(r.resolve(destination.text))] {
			destination.text += "/"
		}
	}
	for _, w := range operands {
		r.recordArgument(c, w, u.op)
		r.recordUse(destination, u.destinationOp, path.Base(w.text))
	}
}

// guessArguments handles a program that is not in usages. It assumes that each argument is a file to be read,
// including NAME in --file=NAME and @NAME, unless the argument is the value of an option such as --exclude.
func (r *reader) guessArguments(c command) {
	if among(c.program(), nameOnly) {
		return
	}
	leftOut := false
	for _, w := range c.words[1:] {
		key, value, paired := strings.Cut(w.text, "=")
		excludes := isOption(w) && (key == "-x" || strings.Contains(key, "exclude") || strings.Contains(key, "ignore"))
		if paired {
			w.text = value
		}
		w.text = strings.TrimPrefix(w.text, "@")
		switch {
		case c.program() == "dd" && key == "of":
			r.recordUse(w, groups.Edit, "")
		case !leftOut && !excludes && !isOption(w):
			r.recordArgument(c, w, groups.Read)
		}
		valueFollows := excludes && !paired
		listContinues := leftOut && c.program() == "zip" && !isOption(w) // zip -x takes a list
		leftOut = valueFollows || listContinues
	}
}

// recordArgument records op on one argument, and whether that creates a directory or reveals a file.
func (r *reader) recordArgument(c command, w word, op groups.Op) {
	r.recordUse(w, op, "")
	if op == groups.Mkdir {
		r.made[path.Clean(r.resolve(w.text))] = true
	} else if op == groups.Read && among(c.program(), revealing) {
		r.reveal(w)
	}
}

// reveal adds the path to Line.Revealed if it is in a home directory.
func (r *reader) reveal(w word) {
	if rest, inHome := r.fromHome(path.Clean(r.resolve(w.text))); inHome && r.err == nil {
		r.Revealed = append(r.Revealed, rest)
	}
}

// recordUse adds to Line.Uses, unless the path is unknown. See Use.Inside for inside.
func (r *reader) recordUse(w word, op groups.Op, inside string) {
	name := r.resolve(w.text)
	if name == unknown || strings.Contains(inside, unknown) {
		return
	}
	if op.Changes() && isDisk(name) {
		r.warn(wipesDisk)
	}
	if r.countText(name) {
		r.Uses = append(r.Uses, Use{name, op, inside, w.glob})
	}
}
