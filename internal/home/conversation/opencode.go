package conversation

import (
	"errors"
	"fmt"
)

// opencode keeps every project's conversations, which it calls sessions, in one database that also holds
// credentials. Only the rows of the root's sessions are inserted into the private database, so nothing else
// can be in its pages. opencode resumes the session with the latest time_updated.

const opencodeDatabase = "opencode.db"

// snapshotAttempts bounds how often an import starts again because the host checkpointed its database.
const snapshotAttempts = 3

func importOpencode(im *importer) error {
	mainVersion := im.host.version(opencodeDatabase)
	version := mainVersion + " " + im.host.version(opencodeDatabase+walSuffix)
	if mainVersion == "" || version == im.records.Database {
		return nil
	}
	var err error
	for range snapshotAttempts {
		im.failures = nil
		err = im.importOpencodeSnapshot()
		if !errors.Is(err, errCheckpointed) {
			break
		}
	}
	if err == nil && len(im.failures) == 0 {
		im.records.Database = version
	}
	return err
}

func (im *importer) importOpencodeSnapshot() error {
	host, err := openHostDatabase(im.host, opencodeDatabase)
	if err != nil {
		return err
	}
	defer closeReader(host)
	changed, err := im.changedSessions(host.database)
	if err := errors.Join(err, host.verify()); err != nil || len(changed) == 0 {
		return err
	}
	schema, err := readSchema(host.database)
	if err := errors.Join(err, host.verify()); err != nil {
		return err
	}

	private, err := openPrivateDatabase(im.Private, opencodeDatabase)
	if err != nil {
		return err
	}
	if err := private.transact(schema.createIfAbsent); err != nil {
		_ = private.Close()
		return err
	}
	for id, version := range changed {
		session, err := im.readSession(host.database, id)
		if err := host.verify(); err != nil {
			return errors.Join(err, private.Close())
		}
		if err == nil {
			err = im.importSession(private, session, version)
		}
		im.report("session "+id, err)
	}
	return private.Close()
}

// changedSessions returns the versions, by ID, of the root's sessions that are new or changed on the host.
func (im *importer) changedSessions(host *database) (map[string]string, error) {
	sessions, err := host.query("SELECT id, directory FROM session")
	if err != nil {
		return nil, err
	}
	changed := map[string]string{}
	for _, session := range sessions {
		if !im.owns(session.text("directory")) {
			continue
		}
		id := session.text("id")
		version, err := sessionVersion(host, id)
		if err != nil {
			return nil, err
		}
		if version != im.records.Copies[id].HostVersion {
			changed[id] = version
		}
	}
	return changed, nil
}

func (im *importer) importSession(private *privateDatabase, s *session, hostVersion string) error {
	last, imported := im.records.Copies[s.id]
	if !imported {
		last.ID = s.id
	}
	next := copyRecord{ID: last.ID, HostVersion: hostVersion}
	err := private.transact(func(db *database) error {
		current, err := sessionVersion(db, last.ID)
		if err != nil {
			return err
		}
		// A session at the host's version that has no record is a copy from an interrupted import.
		if current != last.PrivateVersion && current != hostVersion {
			next.ID = newSessionID(s.id)
		}
		if err := s.write(db, next.ID); err != nil {
			return err
		}
		next.PrivateVersion, err = sessionVersion(db, next.ID)
		return err
	})
	if err != nil {
		return err
	}
	im.records.Copies[s.id] = next
	return nil
}

// sessionVersion returns the version of a session, or "" if there is none.
// A session's own time does not change while a reply is streaming, so its messages and parts count too.
func sessionVersion(db *database, id string) (string, error) {
	rows, err := db.query(`SELECT time_updated AS session,
		(SELECT count(*) || '@' || total(time_updated) FROM message WHERE session_id = ?1) AS messages,
		(SELECT count(*) FROM part WHERE session_id = ?1) AS parts
		FROM session WHERE id = ?1 LIMIT 1`, id)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	return fmt.Sprintf("%v %v %v", rows[0]["session"], rows[0]["messages"], rows[0]["parts"]), nil
}
