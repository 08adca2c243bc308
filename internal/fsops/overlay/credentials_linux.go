package overlay

// The sandbox never gets the host's own credential file. It gets a copy, if there is one that reveals nothing:
//
//   - what git has stored for a tracked file, since git show would give that anyway;
//   - stand-ins for a dotenv file, an .npmrc or a git config;
//   - what the sandbox itself has written.

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sandboxfs/sandboxfs/groups"
	"github.com/sandboxfs/sandboxfs/internal/base/quote"
	"github.com/sandboxfs/sandboxfs/internal/guard"
	"github.com/sandboxfs/sandboxfs/internal/hold"
	"github.com/sandboxfs/sandboxfs/internal/standin"
	"github.com/sandboxfs/sandboxfs/internal/vfs"
	"github.com/sandboxfs/sandboxfs/policy"
)

const (
	trackedCredential = "the host's file is not the one that git has, and may hold credentials"
	maskedCredential  = "the host's file has real values in place of the stand-ins"
	newLogin          = "a tool on the host would take its login from there"
	newWithStandIns   = "it has stand-ins, which programs on the host would take for real values"
)

// reasonForNewCredential says why a credential file that the host lacks is held, if it still is once it has been written.
func reasonForNewCredential(file string) string {
	if guard.IsToolsCredential(file) {
		return newLogin
	}
	return newWithStandIns
}

// Secrets knows the user's bindings, and is told of each secret that gets a stand-in.
type Secrets interface {
	ChoiceFor(name string) standin.Choice
	Add(standin.Secret)
}

// isCredential reports whether the host's file at a path is never served.
func (o *FS) isCredential(path string) bool { return o.binding().Pipeline.IsCredential(path) }

func isConfigName(name string) bool { return name == "config" || name == "config.worktree" }

// hasLogin reports whether a path is a git config file of the host's with a login in it. It needs no lock.
func (o *FS) hasLogin(file string) bool {
	if !isConfigName(path.Base(file)) || !o.options.MasksGitConfig() {
		return false
	}
	attr, err := o.host.Stat(file)
	if err != nil || !attr.IsRegular() || attr.Size > hold.MaxConfigSize {
		return false
	}
	v, _ := hold.Read(o.host, file) // what cannot be read cannot be served either
	_, found := standin.MaskGitConfig(v.Data)
	return found != nil && o.finder.IsGitConfig(file)
}

// needsCopy reports whether a path may be served only from the store.
func (o *FS) needsCopy(path string) bool { return o.isCredential(path) || o.hasLogin(path) }

// publicCopy is what the sandbox is shown in place of one of the host's files.
type publicCopy struct {
	entry   hold.Entry
	version hold.Version
	attr    vfs.Attr
}

// publicCopyOf gives nil if the sandbox is shown nothing in place of the host's file. It needs the locks.
func (o *FS) publicCopyOf(file string) *publicCopy {
	if !o.needsCopy(file) {
		return nil
	}
	attr, err := o.host.Stat(file)
	// git would take a copy that it cannot read for a changed file.
	d := o.binding().Pipeline.Decide(policy.Check{Path: file, Op: groups.Read, IsPublic: true})
	if err != nil || !attr.IsRegular() || d.Verdict == policy.Deny {
		return nil
	}
	c := &publicCopy{entry: hold.Entry{Path: quote.Text(file)}, attr: attr}
	if content, isTracked := o.finder.Tracked(file); isTracked {
		c.entry.Reason = trackedCredential
		c.version = hold.Version{Kind: syscall.S_IFREG, Mode: attr.Mode & 0o777, Data: content}
	} else if !o.mask(c) {
		return nil
	}
	c.entry.SetBase(c.version)
	return c
}

// mask fills c in with stand-ins, and reports whether there are any for such a file.
func (o *FS) mask(c *publicCopy) bool {
	file := string(c.entry.Path)
	isConfig := !o.isCredential(file)
	name := o.binding().Pipeline.CredentialName(file)
	if c.attr.Size > standin.MaxFileSize || !isConfig && (!standin.HasMask(name) || guard.IsToolsCredential(file)) {
		return false
	}
	host, err := hold.Read(o.host, file)
	if err != nil {
		return false
	}
	c.version = host
	var found []standin.Secret
	hasMask := true
	if isConfig {
		c.entry.Config = new(quote.Text)
		c.version.Data, found = standin.MaskGitConfig(host.Data)
	} else {
		dotenv := standin.Dotenv{Path: name, Templates: o.templatesFor(name), ChoiceFor: o.options.Secrets.ChoiceFor}
		c.version.Data, found, hasMask = standin.MaskFile(dotenv, host.Data)
	}
	if !isConfig && !bytes.Equal(c.version.Data, host.Data) {
		c.entry.Reason = maskedCredential
		c.entry.Masked = &hold.Masked{Text: quote.Text(c.version.Data), Host: host.Digest(), Name: quote.Text(name)}
	}
	for _, secret := range found {
		o.options.Secrets.Add(secret)
	}
	return hasMask
}

// templatesFor gives the tracked templates beside a dotenv file. One that the sandbox may have changed is left out,
// since it could test guesses at a value with it.
func (o *FS) templatesFor(file string) (templates [][]byte) {
	if !standin.IsDotenv(file) {
		return nil
	}
	dir, name := vfs.Split(file)
	for _, stem := range slices.Compact([]string{name, strings.TrimSuffix(name, ".local"), ".env"}) {
		for _, ending := range []string{".example", ".sample", ".template", ".dist"} {
			template := vfs.Join(dir, stem+ending)
			if _, isKnown := o.templates[template]; !isKnown && o.isFromBeforeSession(template) {
				o.templates[template] = o.trackedTemplate(template)
			}
			templates = append(templates, o.templates[template])
		}
	}
	return templates
}

func (o *FS) isFromBeforeSession(file string) bool {
	attr, err := o.host.Stat(file)
	return err == nil && attr.IsRegular() && attr.Size <= standin.MaxFileSize && time.Unix(attr.Ctime.Sec, attr.Ctime.Nsec).Before(o.started)
}

func (o *FS) trackedTemplate(file string) []byte {
	v, err := hold.Read(o.host, file)
	if _, isTracked := o.finder.Tracked(file); err != nil || !isTracked || !o.binding().AllowsFile(file, groups.Read) {
		return nil
	}
	return v.Data
}

// copyPublic gives a file its copy, if it has a public one.
func (o *FS) copyPublic(c *publicCopy) {
	if c != nil && o.store.Len() < hold.MaxEntries {
		_ = o.store.Put(c.entry, c.version, &c.attr) // without a copy the file stays unreadable
	}
}

// isNewCredential reports whether a path is that of a credential file which the host lacks. The sandbox may create one.
func (o *FS) isNewCredential(file string) bool {
	if !o.isCredential(file) {
		return false
	}
	_, err := o.host.Stat(file)
	// A tool's folder that the host has is not the sandbox's to add to.
	dir := path.Dir(file)
	return err != nil && (!guard.IsToolsCredential(dir) || !o.isHostsDir(dir) || o.finder.IsPublic(file))
}

// isOwnCredential reports whether a sandbox has written a credential file. It can read that only while the copy lasts.
func (o *FS) isOwnCredential(file string) bool {
	entry, _ := o.store.Entry(file)
	return entry.Session != "" && entry.Masked == nil && o.isCredential(file)
}

// LoadSecrets tells Options.Secrets of the secrets in files, as the first read of each would.
func (o *FS) LoadSecrets(files []string) error {
	return o.locked(func() error {
		for _, file := range files {
			o.publicCopyOf(file)
		}
		return nil
	})
}

// Prepare gives a path the copy from which the mount would serve it, if any.
func (o *FS) Prepare(path string) {
	if o.needsCopy(path) {
		o.IsPublic(path)
	}
}
