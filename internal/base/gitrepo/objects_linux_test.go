package gitrepo

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandboxfs/sandboxfs/internal/testbed"
)

func TestABlobIsReadLooseOrPackedWithEitherHash(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		for _, pack := range []string{"true", "git gc -q", "git -c repack.useDeltaBaseOffset=false repack -adq"} {
			dir := t.TempDir()
			names := sh(t, dir, "git init -q --object-format="+format+`; for n in 500 501 502; do
				seq $n > f; git add f; git commit -qm $n; git rev-parse :f; done; `+pack)
			objects, err := OpenObjects(filepath.Join(dir, ".git/objects"))
			testbed.Must(t, err)
			for name := range strings.FieldsSeq(names) {
				if blob, err := objects.Blob(name); err != nil || string(blob) != sh(t, dir, "git cat-file blob "+name) {
					t.Errorf("%s after %s: got %d bytes, %v", format, pack, len(blob), err)
				}
			}
			objects.Close()
		}
	}
}

func TestABlobUnderAnothersNameIsRefused(t *testing.T) {
	dir := t.TempDir()
	name := sh(t, dir, `git init -q; a=$(echo a | git hash-object -w --stdin); b=$(echo b | git hash-object -w --stdin); cd .git/objects
		at() { echo $1 | sed 's,..,&/,'; }; cp -f $(at $b) $(at $a); printf $a`)
	objects, err := OpenObjects(filepath.Join(dir, ".git/objects"))
	testbed.Must(t, err)
	defer objects.Close()
	if blob, err := objects.Blob(name); err == nil {
		t.Errorf("got %q", blob)
	}
}

func TestAnIndexIsSafeUnlessAPathLeavesTheWorkTree(t *testing.T) {
	for _, options := range []string{"--index-version 2", "--index-version 4", "--split-index"} {
		dir := t.TempDir()
		sh(t, dir, `git init -q; git config index.threads 2; mkdir aaaa; touch aaaa/x b c d; git update-index `+options+`; git add .`)
		index, err := os.ReadFile(filepath.Join(dir, ".git/index"))
		testbed.Must(t, err)
		if ReadSafeIndex(bytes.NewReader(index), "sha1") == nil || ReadSafeIndex(bytes.NewReader(index), "sha256") != nil {
			t.Errorf("%s: git's own index is misjudged", options)
		}
		if options == "--split-index" {
			continue // its paths are in the shared index
		}
		forgeries := [][]byte{index[:len(index)/2]}
		for _, name := range []string{".git", ".GIT", "a/..", "/abc"} {
			forgeries = append(forgeries, bytes.Replace(index, []byte("aaaa"), []byte(name), 1))
		}
		// These fields hold an offset at which git reads entries or extensions.
		for extension, lastByte := range map[string]int{"EOIE": 11, "IEOT": 15} {
			forged := bytes.Clone(index)
			forged[bytes.LastIndex(forged, []byte(extension))+lastByte]++
			forgeries = append(forgeries, forged)
		}
		for i, forged := range forgeries {
			if ReadSafeIndex(bytes.NewReader(forged), "sha1") != nil {
				t.Errorf("%s: forgery %d passes", options, i)
			}
		}
	}
}

func TestGitReadsInAnEditedConfigOnlyTheChosenKeys(t *testing.T) {
	host, err := ReadConfig([]byte("# mine\r\n[core]\r\n\tbare = false\r\n[user] name = Old ; comment\r\n"))
	testbed.Must(t, err)
	wanted, err := ReadConfig([]byte("[core]\nbare = false\npager = x\n[user]\nname = \"a\\n[alias]\\nb = \\\"c\"\n[branch \"d\\\"]\"]\nmerge = e\n"))
	testbed.Must(t, err)
	keys := host.ChangedKeys(wanted)
	delete(keys, ConfigKey{Section: "core", Key: "pager"})
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "config"), host.With(wanted, keys), 0o644))
	const want = "core.bare\nfalse\x00user.name\na\n[alias]\nb = \"c\x00branch.d\"].merge\ne\x00# mine\n"
	if got := sh(t, dir, "git config -f config -lz; head -1 config"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
