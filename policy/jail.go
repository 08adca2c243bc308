package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sandboxfs/sandboxfs/internal/base/strictyaml"
)

// Jail adjusts what run's command can reach outside the root.
type Jail struct {
	Writable, Readable, Hide []HostPath
	// Devices are device nodes, or folders of them.
	Devices []HostPath
	// Share names the host's agents, such as ssh-agent, that the command may use. Shareable lists the valid names.
	Share []string
	// Env names variables to pass although they look like credentials.
	Env []string
	// NoNetwork outranks HostNetwork. With neither, the command has a network of its own.
	NoNetwork, HostNetwork bool
}

// The host's agents that a command can be given.
const (
	SSHAgent = "ssh-agent"
	GPGAgent = "gpg-agent"
)

// Shareable lists the values of share.
func Shareable() []string { return []string{SSHAgent, GPGAgent} }

// JailKeys lists the keys under jail.
func JailKeys() []string {
	return []string{"writable", "readable", "hide", "device", "share", "env", "net"}
}

// HostPath is an absolute path, with symlinks unresolved.
type HostPath struct {
	Path string
	// Source is the file and line that named it, or "" for a flag.
	Source string
}

// Add merges other into j.
func (j *Jail) Add(other Jail) {
	j.Writable = append(j.Writable, other.Writable...)
	j.Readable = append(j.Readable, other.Readable...)
	j.Hide = append(j.Hide, other.Hide...)
	j.Devices = append(j.Devices, other.Devices...)
	j.Share = append(j.Share, other.Share...)
	j.Env = append(j.Env, other.Env...)
	j.NoNetwork = j.NoNetwork || other.NoNetwork
	j.HostNetwork = j.HostNetwork || other.HostNetwork
}

// ParseJail reads the jail key of a trusted file that lies in dir.
func ParseJail(v strictyaml.Value, dir string) (Jail, error) {
	return parseJail(Section{Value: v, dir: dir})
}

// parseJail reads one file's jail key. An untrusted file may only turn the network off.
func parseJail(section Section) (j Jail, err error) {
	dir := section.dir
	f, err := section.Value.Fields(JailKeys()...)
	if err != nil {
		return j, err
	}
	var net string
	if f["net"].Given() {
		if net, err = f["net"].OneOf("network", "host", "none"); err != nil {
			return j, err
		}
	}
	j.NoNetwork = net == "none"
	j.HostNetwork = net == "host"
	// Even hide is refused in an untrusted file, because it can loosen the sandbox: the hidden file may hold an agent's own
	// deny rules, or npm's ignore-scripts.
	for _, key := range JailKeys() {
		turnsNetworkOff := key == "net" && j.NoNetwork
		if !f[key].Given() || turnsNetworkOff {
			continue
		}
		if err := section.Loosens(f[key], "sets the jail's "+key); err != nil {
			return j, err
		}
	}
	j.Writable, err = parseHostPaths(f["writable"], dir)
	if err != nil {
		return j, err
	}
	j.Readable, err = parseHostPaths(f["readable"], dir)
	if err != nil {
		return j, err
	}
	j.Hide, err = parseHostPaths(f["hide"], dir)
	if err != nil {
		return j, err
	}
	j.Devices, err = parseHostPaths(f["device"], dir)
	if err != nil {
		return j, err
	}
	j.Share, err = parseWords(f["share"], ParseShare)
	if err != nil {
		return j, err
	}
	j.Env, err = parseWords(f["env"], ParseVariable)
	return j, err
}

func parseWords(v strictyaml.Value, parse func(string) (string, error)) (words []string, err error) {
	for _, item := range v.List() {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		word, err := parse(text)
		if err != nil {
			return nil, item.Errorf("%v", err)
		}
		words = append(words, word)
	}
	return words, nil
}

// ParseShare reads the name of an agent to share.
func ParseShare(text string) (string, error) { return strictyaml.Choose("agent", text, Shareable()) }

// ParseVariable reads the name of a variable to pass.
func ParseVariable(text string) (string, error) {
	if text == "" || strings.ContainsAny(text, "=$*, \t") {
		return "", errors.New("give one variable's name, as in GITHUB_TOKEN, with no value, $ or wildcard")
	}
	return text, nil
}

func parseHostPaths(v strictyaml.Value, dir string) (paths []HostPath, err error) {
	if v.Given() && v.Empty() {
		return nil, v.Errorf(`no path is named; YAML reads a lone ~ as nothing, so write "~" for the home directory`)
	}
	for _, item := range v.List() {
		text, err := item.Text()
		if err != nil {
			return nil, err
		}
		looksLikeList := !item.Quoted() && strings.Contains(text, ", ")
		if strings.ContainsAny(text, "*$") || looksLikeList {
			return nil, item.Errorf("%.100q is not one plain path; write a list as [~/a, /b], with no wildcards or variables", text)
		}
		path, err := ExpandPath(text, dir)
		if err != nil {
			return nil, item.Errorf("%v", err)
		}
		paths = append(paths, HostPath{path, item.Source()})
	}
	return paths, nil
}

// ExpandPath makes a path absolute: from the home directory if it starts with ~, else from dir.
func ExpandPath(text, dir string) (string, error) {
	switch first, rest, _ := strings.Cut(text, "/"); {
	case text == "":
		return "", errors.New("the path is empty")
	case first == "":
		return filepath.Clean(text), nil
	case first == "~":
		home, _ := os.UserHomeDir()
		if !filepath.IsAbs(home) {
			return "", fmt.Errorf("~ means nothing, as HOME is %q; write the whole path", home)
		}
		return filepath.Join(home, rest), nil
	case strings.HasPrefix(first, "~"):
		return "", fmt.Errorf("%.100q is not expanded; write the whole path", first)
	}
	return filepath.Join(dir, text), nil
}
