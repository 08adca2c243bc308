package shellparse

import (
	"path"
	"slices"
	"strings"
)

const (
	runsUnseen = "run code that is downloaded or decoded, unseen"
	opensShell = "give a shell to another machine"
	wipesDisk  = "overwrite a disk"

	systemFolders = "/ /bin /boot /dev /etc /home /lib /lib64 /opt /root /sbin /srv /usr /var /Users /System"
)

// danger describes the harm that a command would do, in words that follow "it would", or returns "".
// It recognizes only commands that ordinary work never needs.
func (r *reader) danger(c command) string {
	name := c.program()
	operands := c.operands(options{})
	formatsDisk := strings.HasPrefix(name, "mkfs") || among(name, "mke2fs mkswap wipefs blkdiscard")
	switch {
	case name == "rm" && c.has("rR", "recursive") && slices.ContainsFunc(operands, r.isVital),
		name == "find" && len(c.words) > 2 && r.isVital(c.words[1]) && deletesAll(c):
		return "delete a home directory or a part of the system"
	case among(name, "chmod chown chgrp") && c.has("R", "recursive") && slices.ContainsFunc(operands, r.isVital):
		return "change who may use all of a home directory or a part of the system"
	case formatsDisk && slices.ContainsFunc(operands, func(w word) bool { return isDisk(w.text) }):
		return wipesDisk
	case among(name, "nc ncat netcat") && c.has("ec", "exec", "sh-exec"),
		name == "socat" && slices.ContainsFunc(operands, startsShell):
		return opensShell
	case among(name, "shutdown reboot halt poweroff"),
		name == "systemctl" && len(operands) > 0 && among(operands[0].text, "reboot halt poweroff"):
		return "stop the machine"
	case name == "kill" && len(c.words) > 2 && c.words[len(c.words)-1].text == "-1":
		return "signal every process"
	}
	return ""
}

// deletesAll reports whether a find command deletes its matches and has no test, such as -name or -type l, that excludes most files.
func deletesAll(c command) bool {
	action := slices.IndexFunc(c.words, func(w word) bool { return among(w.text, "-delete -exec -execdir") })
	if action <= 0 {
		return false
	}
	runsRm := action+1 < len(c.words) && c.words[action+1].text == "rm"
	if c.words[action].text != "-delete" && !runsRm {
		return false
	}
	narrowsMatches := func(w word) bool {
		return w.text == "l" || isOption(w) && !among(w.text, "-delete -exec -execdir -type -depth -mindepth -xdev -r -f -rf -fr")
	}
	return !slices.ContainsFunc(c.words[2:], narrowsMatches)
}

// isVital reports whether the word names a system or home directory, or is a glob for everything in one.
func (r *reader) isVital(w word) bool {
	name := path.Clean(r.resolve(w.text))
	if !path.IsAbs(name) && name[0] != '~' && name != unknown {
		name = path.Join(r.at.Dir, name)
	}
	if w.glob && among(path.Base(name), "* .*") {
		name = path.Dir(name)
	}
	rest, inHome := r.fromHome(name)
	return among(name, systemFolders) || inHome && rest == ""
}

// fromHome returns a clean path relative to the home directory that contains it, and whether there is one.
func (r *reader) fromHome(name string) (string, bool) {
	if rest, within := strings.CutPrefix(name+"/", path.Clean(r.at.Home)+"/"); within && path.IsAbs(r.at.Home) {
		return strings.TrimSuffix(rest, "/"), true
	}
	names := strings.Split(name, "/")
	switch {
	case names[0] == "~":
		return path.Join(names[1:]...), true
	case len(names) > 1 && names[0] == "" && names[1] == "root":
		return path.Join(names[2:]...), true
	case len(names) > 2 && names[0] == "" && among(names[1], "home Users"):
		return path.Join(names[3:]...), true
	}
	return "", false
}

func isDisk(name string) bool {
	device, ok := strings.CutPrefix(name, "/dev/")
	return ok && slices.ContainsFunc([]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk"}, func(kind string) bool {
		return strings.HasPrefix(device, kind)
	})
}

// startsShell reports whether a socat address runs a shell.
func startsShell(w word) bool {
	kind, rest, _ := strings.Cut(strings.ToLower(w.text), ":")
	program := rest[:strings.IndexAny(rest+",", ", ")]
	return among(kind, "exec system") && among(path.Base(program), shells)
}

// fetches reports whether a command's output is downloaded or decoded, and so cannot be seen in the command line.
func fetches(c command) bool {
	return among(c.program(), "curl wget nc ncat netcat") || c.program() == "base64" && c.has("dD", "decode")
}
