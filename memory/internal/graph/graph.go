// Package graph keeps a repository's nodes, edges and episodes in SQLite, with the queue of what is still to be indexed.
//
// Methods return no errors. After the first failure they do nothing and give zero values, and
// [Graph.Err] reports it: the remedy is always the same, to build the index again.
package graph

import (
	"bytes"
	"database/sql"
	_ "embed" // the schema
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"

	"github.com/bailey-forge/bailey/refs/object"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

// version changes with the schema, and with how text is read into terms.
const version = 5

//go:embed schema.sql
var schema string

// Graph is an open database, for one goroutine at a time.
type Graph struct {
	State
	Gaps    Gaps
	Pending Pending

	path       string
	db         *sql.DB
	statements map[string]*sql.Stmt
	named      map[Key]bool // nodes that this transaction knows to exist
	err        error
}

// State is saved with each transaction.
type State struct {
	Version  int
	Stamp    int       // of the text index's last flush
	Planned  int       // the last ledger entry whose work has been queued
	Entry    object.ID // its ID
	Trunk    object.ID // the trunk as of then
	Episodes int       // ever indexed
	Corpus   map[Kind]Corpus
}

// Corpus is how much text of one kind is indexed.
type Corpus struct{ Documents, Terms int }

// Open opens or creates the database at an absolute path.
func Open(path string) (*Graph, error) {
	// With an exclusive lock SQLite maps no shared memory. It need not sync each transaction, since git has it all.
	// The lock must come first, and the driver would sort separate pragmas.
	options := url.Values{"_pragma": {"locking_mode(EXCLUSIVE); PRAGMA journal_mode(WAL); PRAGMA synchronous(NORMAL); PRAGMA cache_size(-1024)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	g := &Graph{path: path, db: db, statements: map[string]*sql.Stmt{}}
	g.Gaps, g.Pending = Gaps{g}, Pending{g}
	if value[int](g, "SELECT count(*) FROM sqlite_schema") == 0 && g.err == nil {
		g.Begin()
		_, err := db.Exec(schema)
		g.fail(err)
		g.State = State{Version: version, Corpus: map[Kind]Corpus{}}
		g.Commit()
	}
	g.State = State{}
	g.decode(value[string](g, "SELECT json FROM state"), &g.State)
	if g.Version != version {
		g.fail(fmt.Errorf("the index has version %d, not %d", g.Version, version))
	}
	if g.err != nil {
		return nil, errors.Join(g.err, db.Close())
	}
	return g, nil
}

// Close drops a transaction that is under way.
func (g *Graph) Close() error { return g.db.Close() }

// Err returns the first failure.
func (g *Graph) Err() error { return g.err }

// fail keeps the first error.
func (g *Graph) fail(err error) {
	if g.err == nil {
		g.err = err
	}
}

// Check is a quick look at whether the file was removed or overwritten while it was open.
func (g *Graph) Check() error {
	const mark = "SQLite format 3\x00"
	file, err := os.Open(g.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if start, _ := io.ReadAll(io.LimitReader(file, int64(len(mark)))); !bytes.Equal(start, []byte(mark)) {
		return errors.New("the graph's file has been overwritten")
	}
	return nil
}

// Begin starts a transaction.
func (g *Graph) Begin() {
	g.named = map[Key]bool{}
	g.exec("BEGIN")
}

// Commit ends it.
func (g *Graph) Commit() {
	g.named = nil
	g.exec("REPLACE INTO state VALUES (1, ?)", g.encode(g.State))
	g.exec("COMMIT")
}

func (g *Graph) statement(query string) *sql.Stmt {
	if g.err == nil && g.statements[query] == nil {
		g.statements[query], g.err = g.db.Prepare(query)
	}
	return g.statements[query]
}

func (g *Graph) exec(query string, args ...any) {
	if stmt := g.statement(query); g.err == nil {
		_, g.err = stmt.Exec(args...)
	}
}

// rows scans each row into the fields that columns picks.
func rows[T any](g *Graph, columns func(*T) []any, query string, args ...any) (list []T) {
	stmt := g.statement(query)
	if g.err != nil {
		return nil
	}
	found, err := stmt.Query(args...)
	if g.err = err; err != nil {
		return nil
	}
	defer found.Close()
	for g.err == nil && found.Next() {
		var row T
		g.err = found.Scan(columns(&row)...)
		list = append(list, row)
	}
	if g.fail(found.Err()); g.err != nil {
		return nil
	}
	return list
}

func first[T any](list []T) (row T, ok bool) {
	if len(list) == 0 {
		return row, false
	}
	return list[0], true
}

func column[T any](v *T) []any { return []any{v} }

func value[T any](g *Graph, query string, args ...any) T {
	v, _ := first(rows(g, column[T], query, args...))
	return v
}

func (g *Graph) encode(v any) string {
	data, err := json.Marshal(v)
	g.fail(err)
	return string(data)
}

func (g *Graph) decode(data string, v any) { g.fail(json.Unmarshal([]byte(data), v)) }

// hash reads a column of bytes into an object's ID.
type hash object.ID

func (h *hash) Scan(column any) error {
	data, _ := column.([]byte)
	copy(h[:], data)
	return nil
}
