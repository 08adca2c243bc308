package conversation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

const opencodeSchema = `
CREATE TABLE migration (id TEXT PRIMARY KEY);
CREATE TABLE credential (value TEXT);
CREATE TABLE project (id TEXT PRIMARY KEY, worktree TEXT NOT NULL, vcs TEXT, time_created INTEGER,
	time_updated INTEGER, sandboxes TEXT NOT NULL, commands TEXT);
CREATE TABLE session (id TEXT PRIMARY KEY, project_id TEXT REFERENCES project, directory TEXT, time_updated INTEGER);
CREATE TABLE session_share (session_id TEXT, secret TEXT);
CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_updated INTEGER);
CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data TEXT);
CREATE INDEX part_session_idx ON part (session_id);
INSERT INTO migration VALUES ('first');
INSERT INTO credential VALUES ('SECRET key');
INSERT INTO project VALUES ('p', '/SECRET/clone', 'git', 1, 1, '["/SECRET/worktree"]', 'SECRET command');
INSERT INTO session VALUES ('ses_000000000001aaaaaaaaaaaaaa', 'p', '/home/ann/my-app/src', 0);
INSERT INTO session VALUES ('ses_000000000002bbbbbbbbbbbbbb', 'p', '/home/ann/my-app-SECRET', 0);
INSERT INTO session_share VALUES ('ses_000000000001aaaaaaaaaaaaaa', 'SECRET share');
`

const (
	ownSession   = "ses_000000000001aaaaaaaaaaaaaa"
	otherSession = "ses_000000000002bbbbbbbbbbbbbb"
)

// connect opens a database as an agent does, until the test ends.
func (f *fixture) connect(folder, name, setup string) *database {
	f.Helper()
	db, err := openDatabase(vfs.Find("os"), filepath.Join(folder, name), sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
	f.check(err)
	f.Cleanup(func() { db.Close() })
	f.check(db.conn.Exec("PRAGMA journal_mode = WAL;" + setup))
	return db
}

// say adds a message to a session at the given time.
func (f *fixture) say(db *database, session string, time int64, text string) {
	f.Helper()
	message := fmt.Sprintf("msg_%012xcccccccccccccc", time)
	f.check(db.exec("INSERT INTO message (id, session_id, time_updated) VALUES (?, ?, ?)", message, session, time))
	f.check(db.exec("INSERT INTO part VALUES (?, ?, ?, ?)", "prt"+message[3:], message, session, text))
	f.check(db.exec("UPDATE session SET time_updated = ? WHERE id = ?", time, session))
}

// wantValues checks the column v of a query's rows.
func (f *fixture) wantValues(db *database, sql string, want ...string) {
	f.Helper()
	rows, err := db.query(sql)
	f.check(err)
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprint(r["v"]))
	}
	if !slices.Equal(got, want) {
		f.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

// latestFirst lists the text of each session.
const latestFirst = `SELECT group_concat(data, ' ' ORDER BY message.id) AS v FROM session
	JOIN message ON message.session_id = session.id
	JOIN part ON part.message_id = message.id AND part.session_id = session.id
	GROUP BY session.id ORDER BY session.time_updated DESC`

func TestOpencodeImportsNothingButTheRootsSessions(t *testing.T) {
	for _, state := range []string{"running", "ended"} {
		t.Run(state, func(t *testing.T) {
			f := newFixture(t, "opencode")
			host := f.connect(f.host, opencodeDatabase, opencodeSchema)
			f.say(host, ownSession, 1, "mine")
			f.say(host, otherSession, 2, "SECRET talk")
			if state == "ended" {
				f.check(host.Close())
			}
			f.run()
			if names := f.holding("SECRET"); len(names) > 0 {
				t.Errorf("something else of the host's is in %q", names)
			}
			private := f.connect(f.private, opencodeDatabase, "")
			f.wantValues(private, latestFirst, "mine")
			f.wantValues(private, "SELECT id AS v FROM migration", "first")
			f.wantValues(private, "SELECT worktree AS v FROM project", testRoot)
		})
	}
}

func TestOpencodeKeepsBothContinuationsWhileItRunsOnBothSides(t *testing.T) {
	f := newFixture(t, "opencode")
	host := f.connect(f.host, opencodeDatabase, opencodeSchema)
	f.say(host, ownSession, 1, "one")
	f.run()
	private := f.connect(f.private, opencodeDatabase, "")
	f.wantValues(private, latestFirst, "one")

	f.check(host.exec("ALTER TABLE message ADD COLUMN newer TEXT"))
	f.say(host, ownSession, 2, "two")
	f.run()
	f.wantValues(private, latestFirst, "one two")

	f.say(private, ownSession, 3, "inside")
	f.say(host, ownSession, 4, "outside")
	f.run()
	f.wantValues(private, latestFirst, "one two outside", "one two inside")

	f.say(host, ownSession, 5, "again")
	f.say(private, ownSession, 6, "last")
	f.run()
	f.wantValues(private, latestFirst, "one two inside last", "one two outside again")
}

func TestACheckpointOnTheHostInvalidatesASnapshot(t *testing.T) {
	f := newFixture(t, "opencode")
	host := f.connect(f.host, opencodeDatabase, opencodeSchema)
	f.say(host, ownSession, 1, "one")
	snapshot, err := openHostDatabase(hostFolder(f.host), opencodeDatabase)
	f.check(err)
	defer snapshot.Close()
	f.wantValues(snapshot.database, latestFirst, "one")

	f.say(host, ownSession, 2, "two")
	f.check(snapshot.verify())
	f.wantValues(snapshot.database, latestFirst, "one")

	f.check(host.exec("PRAGMA wal_checkpoint(TRUNCATE)"))
	if !errors.Is(snapshot.verify(), errCheckpointed) {
		t.Error("the checkpoint went unnoticed")
	}
}

func TestAPrivateDatabaseCannotLeadElsewhere(t *testing.T) {
	for _, suffix := range []string{"", "-wal", "-shm", "-journal"} {
		t.Run("symlink"+suffix, func(t *testing.T) {
			f := newFixture(t, "opencode")
			f.say(f.connect(f.host, opencodeDatabase, opencodeSchema), ownSession, 1, "mine")
			if suffix != "" {
				f.check(f.connect(f.private, opencodeDatabase, opencodeSchema).Close())
			}
			elsewhere := t.TempDir()
			f.check(os.Symlink(filepath.Join(elsewhere, "target"), filepath.Join(f.private, opencodeDatabase+suffix)))
			err := Import(f.source)
			if (err == nil) != (suffix == "-journal") {
				t.Errorf("got %v", err)
			}
			if len(f.files(elsewhere)) > 0 {
				t.Error("the import wrote outside the private folder")
			}
		})
	}
}

func TestCodexIsToldToIndexALaterImport(t *testing.T) {
	f := newFixture(t, "codex")
	f.write(f.host, rolloutName(firstID), rolloutText(firstID, testRoot))
	f.run()
	f.write(f.private, "state_9.sqlite", "an older index")
	f.write(f.private, "state_10.sqlite", "no database")
	f.write(f.host, rolloutName(secondID), rolloutText(secondID, testRoot))
	if Import(f.source) == nil {
		t.Fatal("a damaged index caused no error")
	}

	f.check(os.Remove(filepath.Join(f.private, "state_10.sqlite")))
	index := f.connect(f.private, "state_10.sqlite", `
		CREATE TABLE backfill_state (status TEXT, last_watermark TEXT);
		CREATE TABLE threads (id TEXT, recency_at INTEGER, recency_at_ms INTEGER);
		CREATE TRIGGER planted AFTER UPDATE ON backfill_state BEGIN DELETE FROM threads; END;
		INSERT INTO backfill_state VALUES ('complete', NULL);
		INSERT INTO threads VALUES ('`+firstID+`', 0, 0)`)
	backfill := "SELECT status || ' ' || last_watermark AS v FROM backfill_state"
	f.run()
	f.wantValues(index, backfill, "pending "+strings.TrimSuffix(rolloutName(secondID), ".jsonl"))

	f.append(f.host, rolloutName(firstID), "outside\n")
	f.run()
	f.wantValues(index, backfill, "pending "+strings.TrimSuffix(rolloutName(firstID), ".jsonl"))
	f.wantValues(index, "SELECT recency_at_ms AS v FROM threads", fmt.Sprint(f.clock.UnixMilli()))
}
