package conversation

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"
)

// sessionTables is the allowlist of tables with a session's rows, and the column that holds the session's ID.
// It leaves out session_share, which holds a secret, and event, a large log that resuming does not need.
var sessionTables = map[string]string{
	"session":               "id",
	"message":               "session_id",
	"part":                  "session_id",
	"todo":                  "session_id",
	"session_message":       "session_id",
	"session_input":         "session_id",
	"session_context_epoch": "session_id",
	"event_sequence":        "aggregate_id",
}

// migrationTables record which migrations opencode has applied to a database.
var migrationTables = []string{"migration", "data_migration", "__drizzle_migrations"}

// opencodeID matches an ID: a kind, 12 digits of time by which opencode sorts, and 14 random characters.
var opencodeID = regexp.MustCompile(`\b[a-z]{3}_[0-9a-f]{12}[0-9A-Za-z]{14}\b`)

// idSuffixLength is how many of an ID's random characters are replaced to make a new one.
const idSuffixLength = 7

// schema is what it takes to make an empty database like the host's.
type schema struct {
	statements []row
	migrations map[string][]row
}

func readSchema(host *database) (*schema, error) {
	statements, err := host.query(`SELECT sql FROM sqlite_schema
		WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' ORDER BY type != 'table', rowid`)
	if err != nil {
		return nil, err
	}
	s := &schema{statements: statements, migrations: map[string][]row{}}
	for _, table := range migrationTables {
		s.migrations[table], err = selectRows(host, table, "TRUE")
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *schema) createIfAbsent(db *database) error {
	existing, err := db.query("SELECT 1 FROM sqlite_schema LIMIT 1")
	if err != nil || len(existing) > 0 {
		return err
	}
	for _, statement := range s.statements {
		if err := db.exec(statement.text("sql")); err != nil {
			return err
		}
	}
	for table, rows := range s.migrations {
		if err := insertRows(db, table, rows); err != nil {
			return err
		}
	}
	return nil
}

// session is one of the host's sessions, in memory.
type session struct {
	id      string
	project row
	tables  map[string][]row
}

func (im *importer) readSession(host *database, id string) (*session, error) {
	s := &session{id: id, tables: map[string][]row{}}
	for table, column := range sessionTables {
		rows, err := selectRows(host, table, column+" = ?", id)
		if err != nil {
			return nil, err
		}
		s.tables[table] = rows
	}
	for _, session := range s.tables["session"] {
		// The rows that these columns go with stay on the host.
		delete(session, "share_url")
		delete(session, "workspace_id")
	}

	// All clones of a repository are one project, so its row may describe another directory. Copy as little of it as possible.
	projects, err := host.query(`SELECT id, worktree, vcs, time_created, time_updated, '[]' AS sandboxes
		FROM project WHERE id = (SELECT project_id FROM session WHERE id = ?)`, id)
	if err != nil {
		return nil, err
	}
	if len(projects) == 0 {
		return nil, fmt.Errorf("%s has no project for it", opencodeDatabase)
	}
	s.project = projects[0]
	worktree := s.project.text("worktree")
	if worktree != "/" && !im.owns(worktree) {
		s.project["worktree"] = im.Root
	}
	return s, nil
}

// write stores the session under the given ID, in place of any session with that ID.
func (s *session) write(db *database, id string) error {
	projects, err := db.query("SELECT 1 FROM project WHERE id = ? LIMIT 1", s.project["id"])
	if err == nil && len(projects) == 0 {
		err = insertRows(db, "project", []row{s.project})
	}
	if err != nil {
		return err
	}
	if id != s.id {
		s.replaceIDs(id[len(id)-idSuffixLength:])
	}
	for table, column := range sessionTables {
		columns, err := tableColumns(db, table)
		if err != nil {
			return err
		}
		if len(columns) == 0 {
			continue
		}
		if err := db.exec("DELETE FROM "+table+" WHERE "+column+" = ?", id); err != nil {
			return err
		}
		if err := insertRows(db, table, s.tables[table]); err != nil {
			return err
		}
	}
	return nil
}

func newSessionID(id string) string {
	return withSuffix(id, rand.Text()[:idSuffixLength])
}

func withSuffix(id, suffix string) string {
	return id[:max(0, len(id)-len(suffix))] + suffix
}

// replaceIDs ends the ID of each of the session's rows with suffix, wherever it occurs. The IDs keep their order.
func (s *session) replaceIDs(suffix string) {
	own := map[string]bool{}
	for _, rows := range s.tables {
		for _, r := range rows {
			own[r.text("id")] = true
		}
	}
	replace := func(id string) string {
		if own[id] {
			return withSuffix(id, suffix)
		}
		return id
	}
	for _, rows := range s.tables {
		for _, r := range rows {
			for column, value := range r {
				if text, isText := value.(string); isText {
					r[column] = opencodeID.ReplaceAllStringFunc(text, replace)
				}
			}
		}
	}
}

// tableColumns returns a table's column names, or none if this version of opencode has no such table.
func tableColumns(db *database, table string) (map[string]bool, error) {
	rows, err := db.query("SELECT name FROM pragma_table_info(?)", table)
	columns := map[string]bool{}
	for _, r := range rows {
		columns[r.text("name")] = true
	}
	return columns, err
}

// selectRows returns the rows that meet a condition, or none if there is no such table.
func selectRows(db *database, table, condition string, arguments ...any) ([]row, error) {
	columns, err := tableColumns(db, table)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	return db.query("SELECT * FROM "+table+" WHERE "+condition, arguments...)
}

// insertRows leaves out the columns that the table lacks. After an upgrade of opencode,
// one side's database is migrated before the other's.
func insertRows(db *database, table string, rows []row) error {
	columns, err := tableColumns(db, table)
	if err != nil {
		return err
	}
	for _, r := range rows {
		var names []string
		var values []any
		for name, value := range r {
			if columns[name] {
				names = append(names, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
				values = append(values, value)
			}
		}
		placeholders := strings.TrimSuffix(strings.Repeat("?,", len(values)), ",")
		sql := fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", table, strings.Join(names, ","), placeholders)
		if err := db.exec(sql, values...); err != nil {
			return err
		}
	}
	return nil
}
