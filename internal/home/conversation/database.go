package conversation

import (
	"crypto/rand"
	"fmt"
	"net/url"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// row maps column names to nil, an int64, a float64, a string or a []byte.
type row map[string]any

func (r row) text(column string) string {
	text, _ := r[column].(string)
	return text
}

// maxRows bounds the result of a query.
const maxRows = 1 << 20

// database is a connection to an SQLite database through a VFS of its own.
type database struct {
	conn    *sqlite3.Conn
	vfsName string
}

func openDatabase(files vfs.VFS, path string, flags sqlite3.OpenFlag) (*database, error) {
	vfsName := rand.Text()
	vfs.Register(vfsName, files)
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "vfs=" + vfsName}
	conn, err := sqlite3.OpenFlags(uri.String(), flags|sqlite3.OPEN_URI)
	if err != nil {
		vfs.Unregister(vfsName)
		return nil, err
	}
	return &database{conn: conn, vfsName: vfsName}, nil
}

func (db *database) Close() error {
	defer vfs.Unregister(db.vfsName)
	return db.conn.Close()
}

func (db *database) exec(sql string, arguments ...any) error {
	_, err := db.query(sql, arguments...)
	return err
}

// query runs one statement and returns its rows.
func (db *database) query(sql string, arguments ...any) ([]row, error) {
	statement, _, err := db.conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer closeReader(statement)
	for i, argument := range arguments {
		if err := bind(statement, i+1, argument); err != nil {
			return nil, err
		}
	}
	var rows []row
	for statement.Step() {
		if len(rows) == maxRows {
			return nil, fmt.Errorf("a query has more than %d rows", maxRows)
		}
		values := make([]any, statement.ColumnCount())
		if err := statement.Columns(values...); err != nil {
			return nil, err
		}
		next := row{}
		for i, value := range values {
			next[statement.ColumnName(i)] = value
		}
		rows = append(rows, next)
	}
	return rows, statement.Err()
}

func bind(statement *sqlite3.Stmt, position int, value any) error {
	switch value := value.(type) {
	case nil:
		return statement.BindNull(position)
	case int64:
		return statement.BindInt64(position, value)
	case float64:
		return statement.BindFloat(position, value)
	case string:
		return statement.BindText(position, value)
	case []byte:
		return statement.BindBlob(position, value)
	default:
		return fmt.Errorf("cannot store a %T in a database", value)
	}
}
