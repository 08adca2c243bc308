package shellparse

import (
	"path"
	"slices"
	"strings"

	"github.com/sandboxfs/sandboxfs/groups"
)

const (
	// nameOnly are the programs that take a path for its name and do not open it, or that may mean another machine's.
	nameOnly = "printf test [ ls stat du df tree realpath readlink basename dirname which type ln git gh sandboxfs ssh fd fdfind docker podman kubectl"
	// revealing are those that print, copy or send a file, unlike ssh-add, which only uses a key.
	revealing = "cat tac head tail less more strings base64 xxd od hexdump grep rg sed awk jq cp scp rsync tar zip curl"
	// relaying are those that do so only with their input.
	relaying = "nc ncat netcat socat ssh tee"
	// counts are the long options for which the programs that search take a number.
	counts = "max-count after-context before-context context"
)

// usage is what a program does to its operands.
type usage struct {
	options
	op groups.Op
	// lead says that the first operand is no path, but a pattern, a script or a mode.
	lead bool
	// last, if it is not Stat, is what is done to the last operand, or inside it.
	last groups.Op
	// sends says that the last operand is a destination, which may be another machine's.
	sends bool
}

var (
	intoFolder = options{"St", "suffix target-directory"}
	grep       = usage{options: options{"ABCdDefm", "regexp file include exclude exclude-dir " + counts}, op: groups.Read, lead: true}
	// usages leaves out the programs that only read their arguments, as any other is taken to.
	usages = map[string]usage{
		"grep": grep, "egrep": grep, "fgrep": grep,
		"ag": grep, "ack": grep,
		"rg":       {options: options{"ABCdefgjmMrtT", "regexp file glob iglob type type-not replace max-depth " + counts}, op: groups.Read, lead: true},
		"sed":      {options: options{"ef", "expression file"}, op: groups.Read, lead: true},
		"awk":      {options: options{"Ffv", ""}, op: groups.Read, lead: true},
		"jq":       {options: options{"", "indent"}, op: groups.Read, lead: true},
		"yq":       {options: options{"opI", "output-format input-format indent"}, op: groups.Read, lead: true},
		"scp":      {options: options{"cFiJloPS", ""}, op: groups.Read, sends: true},
		"rsync":    {options: options{"BefMT", "exclude include filter rsh"}, op: groups.Read, sends: true},
		"diff":     {options: options{"xI", "exclude"}, op: groups.Read},
		"cp":       {options: intoFolder, op: groups.Read, last: groups.Edit},
		"mv":       {options: intoFolder, op: groups.Move, last: groups.MoveIn},
		"rm":       {op: groups.Delete},
		"rmdir":    {op: groups.Delete},
		"unlink":   {op: groups.Delete},
		"mkdir":    {options: options{"m", "mode"}, op: groups.Mkdir},
		"tee":      {op: groups.Edit},
		"touch":    {options: options{"drt", "date reference"}, op: groups.Edit},
		"truncate": {options: options{"rs", "reference size"}, op: groups.Edit},
		"shred":    {options: options{"ns", ""}, op: groups.Edit},
		"chmod":    {op: groups.Edit, lead: true},
		"chown":    {op: groups.Edit, lead: true},
	}
)

func (r *reader) arguments(c command) {
	u, known := usages[c.program()]
	if !known {
		r.guess(c)
		return
	}
	operands, own := c.operands(u.options), u.alone(c)
	switch name := c.program(); {
	case name == "tee" && own.has("a", "append"):
		u.op = groups.Append
	case name == "sed" && own.has("i", "in-place"):
		u.op = groups.Edit
	case name == "chmod" && own.has("rwxX", "reference"): // such as -x, which is the mode
		u.lead = false
	case name == "yq" && len(operands) > 0 && among(operands[0].text, "e eval ea eval-all"):
		operands = operands[1:]
	case u.sends && len(operands) > 0:
		operands = operands[:len(operands)-1]
	case name == "jq":
		for _, w := range own.words {
			if among(w.text, "--arg --argjson --slurpfile --rawfile") {
				operands = operands[min(2, len(operands)):]
			}
		}
	case u.last != groups.Stat && own.has("t", "target-directory"):
		u.last = groups.Stat
	}
	if u.lead && len(operands) > 0 && (!strings.Contains(u.letters, "f") || !own.has("ef", "regexp", "expression", "file")) {
		operands = operands[1:]
	}
	var destination word
	if last := len(operands) - 1; u.last != groups.Stat && last > 0 {
		operands, destination = operands[:last], operands[last]
		if r.made[path.Clean(r.place(destination.text))] {
			destination.text += "/"
		}
	}
	for _, w := range operands {
		r.argument(c, w, u.op)
		r.use(destination, u.last, path.Base(w.text))
	}
}

// guess takes any argument for a file to be read, even as in --file=NAME or @NAME, unless it is one to leave out.
func (r *reader) guess(c command) {
	if among(c.program(), nameOnly) {
		return
	}
	leftOut := false
	for _, w := range c.words[1:] {
		key, value, paired := strings.Cut(w.text, "=")
		excludes := isOption(w) && (key == "-x" || slices.ContainsFunc([]string{"exclude", "ignore"}, func(part string) bool { return strings.Contains(key, part) }))
		if paired {
			w.text = value
		}
		switch w.text = strings.TrimPrefix(w.text, "@"); {
		case c.program() == "dd" && key == "of":
			r.use(w, groups.Edit, "")
		case !leftOut && !excludes && !isOption(w):
			r.argument(c, w, groups.Read)
		}
		leftOut = excludes && !paired || leftOut && c.program() == "zip" && !isOption(w) // which takes a list
	}
}

func (r *reader) argument(c command, w word, op groups.Op) {
	r.use(w, op, "")
	if op == groups.Mkdir {
		r.made[path.Clean(r.place(w.text))] = true
	} else if op == groups.Read && among(c.program(), revealing) {
		r.reveal(w)
	}
}

func (r *reader) reveal(w word) {
	if rest, inHome := r.fromHome(path.Clean(r.place(w.text))); inHome && r.err == nil {
		r.Revealed = append(r.Revealed, rest)
	}
}

func (r *reader) use(w word, op groups.Op, inside string) {
	name := r.place(w.text)
	if name == unknown || strings.Contains(inside, unknown) {
		return
	}
	if op.Changes() && isDisk(name) {
		r.warn(wipesDisk)
	}
	if r.afford(name) {
		r.Uses = append(r.Uses, Use{name, op, inside, w.glob})
	}
}
