package conversation

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const (
	claudeProject = "projects/-home-ann-my-app/"
	claudeFirst   = claudeProject + firstID + ".jsonl"
	claudeMemory  = claudeProject + "memory/MEMORY.md"
)

func claudeText(id, directory string) string {
	return fmt.Sprintf(`{"type":"queue-operation","sessionId":%[1]q}
{"type":"user","message":{"cwd":"/nested"},"cwd":%[2]q,"sessionId":%[1]q}
`, id, directory)
}

func rolloutName(id string) string {
	return "sessions/2026/01/02/rollout-2026-01-02T03-04-05-" + id + ".jsonl"
}

func rolloutText(id, directory string) string {
	return fmt.Sprintf(`{"ordinal":0,"type":"session_meta","payload":{"id":%q,"git":{},"cwd":%q}}`+"\n", id, directory)
}

func TestAnAbsentHostFolderIsNoError(t *testing.T) {
	for _, format := range Formats() {
		f := newFixture(t, format)
		f.source.Host = filepath.Join(f.host, "absent")
		f.run()
		f.wantFiles()
	}
}

func TestAnUnknownFormatNamesTheKnownOnes(t *testing.T) {
	err := Import(newFixture(t, "other").source)
	if err == nil || !strings.Contains(err.Error(), "claude, codex, gemini, opencode") {
		t.Fatalf("got %v", err)
	}
}

func TestClaudeImportsByWorkingDirectoryNotByName(t *testing.T) {
	f := newFixture(t, "claude")
	beneath := "projects/-home-ann-my-app-src/" + secondID + ".jsonl"
	result := claudeProject + firstID + "/tool-results/a.txt"
	f.write(f.host, claudeFirst, claudeText(firstID, testRoot))
	f.write(f.host, result, "result")
	f.write(f.host, beneath, claudeText(secondID, testRoot+"/src"))
	f.write(f.host, claudeProject+thirdID+".jsonl", claudeText(thirdID, "/home/ann/my/app"))
	f.write(f.host, claudeProject+thirdID+"/tool-results/a.txt", "other")
	f.write(f.host, claudeMemory, "about either project")
	f.write(f.host, "projects/-home-ann-my-app-src/"+thirdID+".jsonl", claudeText(thirdID, testRoot+"-src"))
	f.write(f.host, "projects/-home-ann-my-app-2/memory/MEMORY.md", "about a neighbour")
	f.run()
	f.wantFiles(claudeFirst, result, beneath)
	if !f.stat(f.private, claudeFirst).ModTime().Equal(f.stat(f.host, claudeFirst).ModTime()) {
		t.Error("the copy has another time than the host's transcript")
	}
}

func TestClaudeFindsALongPathWithWideCharacters(t *testing.T) {
	f := newFixture(t, "claude")
	f.source.Root = "/é😀/" + strings.Repeat("a", 220)
	project := "projects/-----" + strings.Repeat("a", 195) + "-1x2y3z/"
	f.write(f.host, project+firstID+".jsonl", claudeText(firstID, f.source.Root))
	f.write(f.host, project+"memory/MEMORY.md", "note")
	f.run()
	f.wantFiles(project+firstID+".jsonl", project+"memory/MEMORY.md")
}

func TestOnlyWhatChangedOnTheHostIsCopiedAgain(t *testing.T) {
	f := newFixture(t, "claude")
	f.write(f.host, claudeFirst, claudeText(firstID, testRoot))
	f.run()
	first := f.stat(f.private, claudeFirst)
	f.run()
	if !os.SameFile(first, f.stat(f.private, claudeFirst)) {
		t.Error("an unchanged transcript was copied again")
	}

	f.append(f.host, claudeFirst, "outside\n")
	f.run()
	f.wantFiles(claudeFirst)
	f.only("outside")

	f.append(f.private, claudeFirst, "inside\n")
	f.append(f.host, claudeFirst, "") // The host only touches its transcript.
	f.run()
	f.wantFiles(claudeFirst)
	f.only("inside")

	f.check(os.Remove(filepath.Join(f.private, claudeFirst)))
	f.run()
	f.wantFiles()
}

func TestLostRecordsMakeNoDuplicate(t *testing.T) {
	f := newFixture(t, "claude")
	f.write(f.host, claudeFirst, claudeText(firstID, testRoot))
	f.run()
	f.check(os.RemoveAll(f.source.Records))
	f.run()
	f.wantFiles(claudeFirst)
}

func TestAConversationContinuedOnBothSidesIsKeptTwice(t *testing.T) {
	geminiChat := "tmp/my-app/chats/session-2026-01-02T03-04-11111111.jsonl"
	for _, test := range []struct{ format, name, text string }{
		{"claude", claudeFirst, claudeText(firstID, testRoot)},
		{"codex", rolloutName(firstID), rolloutText(firstID, testRoot)},
		{"gemini", geminiChat, `{"sessionId":"` + firstID + `"}` + "\n"},
	} {
		t.Run(test.format, func(t *testing.T) {
			f := newFixture(t, test.format)
			f.write(f.host, "tmp/my-app/.project_root", testRoot)
			f.write(f.host, test.name, test.text)
			f.run()
			f.append(f.private, test.name, "inside\n")
			f.append(f.host, test.name, "outside\n")
			f.run()

			f.wantText(test.name, test.text+"inside\n")
			branch := f.only("outside")
			if f.only(firstID) != test.name || path.Dir(branch) != path.Dir(test.name) {
				t.Errorf("the host's version is %s, want it beside the other with an ID of its own", branch)
			}
			if !f.stat(f.private, branch).ModTime().After(f.stat(f.private, test.name).ModTime()) {
				t.Error("the later version does not have the later time")
			}

			f.append(f.host, test.name, "again\n")
			f.run()
			if f.only("again") != branch {
				t.Error("the host's next turn did not go to the copy of its version")
			}
		})
	}
}

func TestClaudeMemoryTakesTheHostsChangesAndKeepsItsOwn(t *testing.T) {
	f := newFixture(t, "claude")
	removed := claudeProject + "memory/removed.md"
	edited := claudeProject + "memory/edited.md"
	f.write(f.host, claudeMemory, "a\nb\nc\n")
	f.write(f.host, removed, "text\n")
	f.write(f.host, edited, "text\n")
	f.run()
	f.wantFiles(claudeMemory, removed, edited)

	f.write(f.private, claudeMemory, "b\nc\ninside\n")
	f.append(f.private, edited, "inside\n")
	f.write(f.host, claudeMemory, "a\nb\noutside\n")
	f.check(os.Remove(filepath.Join(f.host, removed)))
	f.check(os.Remove(filepath.Join(f.host, edited)))
	f.run()
	f.wantFiles(claudeMemory, edited)
	f.wantText(claudeMemory, "b\noutside\ninside\n")
}

func TestSymlinksInTheHostsFolderAreNotFollowed(t *testing.T) {
	f := newFixture(t, "claude")
	f.write(f.host, claudeFirst, claudeText(firstID, testRoot))
	f.write(f.host, "secrets/key.md", "secret")
	f.write(f.host, "secrets/"+secondID+".jsonl", claudeText(secondID, testRoot))
	for link, target := range map[string]string{
		claudeProject + "memory":            "secrets",
		claudeProject + firstID:             "secrets",
		claudeProject + secondID + ".jsonl": "secrets/" + secondID + ".jsonl",
		"projects/-home-ann-my-app-src":     "secrets",
	} {
		f.check(os.Symlink(filepath.Join(f.host, target), filepath.Join(f.host, link)))
	}
	f.run()
	f.wantFiles(claudeFirst)
}

func TestThePrivateFolderCannotRedirectOrBlockAnImport(t *testing.T) {
	f := newFixture(t, "claude")
	elsewhere := t.TempDir()
	f.write(f.host, claudeFirst, claudeText(firstID, testRoot))
	f.write(f.host, claudeMemory, "note")
	f.write(f.host, "projects/-home-ann-my-app-src/"+secondID+".jsonl", claudeText(secondID, testRoot+"/src"))
	f.check(os.MkdirAll(filepath.Join(f.private, claudeProject, "memory"), 0o700))
	f.check(syscall.Mkfifo(filepath.Join(f.private, claudeMemory), 0o600))
	f.check(os.Symlink(elsewhere, filepath.Join(f.private, "projects/-home-ann-my-app-src")))

	err := Import(f.source)
	if err == nil || !strings.Contains(err.Error(), "and 1 more") {
		t.Errorf("got %v, want two failures", err)
	}
	if len(f.files(elsewhere)) > 0 {
		t.Error("the import wrote outside the private folder")
	}
	f.wantFiles(claudeFirst)
}

func TestCodexImportsCompressedAndArchivedRolloutsOfTheRoot(t *testing.T) {
	f := newFixture(t, "codex")
	encoder, err := zstd.NewWriter(nil)
	f.check(err)
	compressed := encoder.EncodeAll([]byte(rolloutText(secondID, testRoot+"/src")), nil)
	ownName := `{"id":"` + firstID + `","thread_name":"mine"}` + "\n"
	f.write(f.host, rolloutName(firstID), rolloutText(firstID, testRoot))
	f.write(f.host, rolloutName(secondID)+".zst", string(compressed))
	f.write(f.host, rolloutName(thirdID), rolloutText(thirdID, testRoot+"2"))
	f.write(f.host, codexNames, ownName+`{"id":"`+thirdID+`","thread_name":"other"}`+"\n")
	f.run()
	f.wantFiles(rolloutName(firstID), rolloutName(secondID), codexNames)
	f.wantText(rolloutName(secondID), rolloutText(secondID, testRoot+"/src"))
	f.wantText(codexNames, ownName)

	archived := "archived_sessions/" + path.Base(rolloutName(firstID))
	f.write(f.host, archived, rolloutText(firstID, testRoot))
	f.check(os.Remove(filepath.Join(f.host, rolloutName(firstID))))
	f.run()
	f.wantFiles(archived, rolloutName(secondID), codexNames)
}

func TestARolloutThatCodexHoldsOpenIsNotReplaced(t *testing.T) {
	f := newFixture(t, "codex")
	f.write(f.host, rolloutName(firstID), rolloutText(firstID, testRoot))
	f.run()
	f.write(f.private, "thread-writer-locks/"+firstID+".lock", "")
	f.append(f.host, rolloutName(firstID), "outside\n")
	f.run()
	if f.only("outside") == rolloutName(firstID) {
		t.Error("the open rollout was replaced")
	}
}

func TestGeminiUsesTheDirectoryThatIsMarkedInside(t *testing.T) {
	f := newFixture(t, "gemini")
	chat := "/chats/session-2026-01-02T03-04-11111111.json"
	for name, owner := range map[string]string{"my-app": "/other/my-app", "my-app-1": testRoot, "src": testRoot + "/src"} {
		f.write(f.host, "tmp/"+name+"/.project_root", owner)
		f.write(f.host, "tmp/"+name+chat, fmt.Sprintf("{\n  \"sessionId\": %q,\n  \"summary\": %q\n}", firstID, "of "+name))
	}
	f.write(f.host, "projects.json", `{"projects":{"/other/my-app":"my-app"}}`)
	f.write(f.private, "tmp/my-app/.project_root", testRoot)
	f.write(f.private, "tmp/src/.project_root", testRoot+"/web/src")
	f.run()
	f.wantFiles("tmp/my-app/.project_root", "tmp/src/.project_root", "tmp/src-1/.project_root", "tmp/my-app"+chat, "tmp/src-1"+chat)
	f.wantText("tmp/src-1/.project_root", testRoot+"/src")
	f.only("of my-app-1")
}
