// Package accounts keeps what belongs to no repository: actors, their keys, the names of
// repositories and the roles granted on them, in one SQLite file.
//
// It records facts and keeps them consistent: names are unique whatever their letter case, a key
// has one actor, an agent has a human owner, and some admin can always sign in. Who may do what
// with those facts is decided by package access.
//
// Nothing is cached. A change is on disk when its method returns, and the next read sees it, which
// is how disabling an actor reaches connections that are already open.
package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/bailey-forge/bailey/internal/disk"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

// connections is one for the writer, and two so that reads never wait for its sync.
const connections = 3

// Store is an open accounts file. It is safe for concurrent use.
// Each field reaches only its own tables, so that a feature can be given just those that it uses.
type Store struct {
	Actors      ActorStore
	Audit       AuditStore
	Groups      GroupStore
	Links       LinkStore
	Marks       MarkStore
	Mirrors     MirrorStore
	Models      ModelStore
	Peers       PeerStore
	Pending     PendingStore
	Repos       RepoStore
	Roles       RoleStore
	Secrets     SecretStore
	SigningKeys SigningKeyStore
	Spend       SpendStore
	Tokens      TokenStore
	Triggers    TriggerStore
	Webhooks    WebhookStore

	*database
}

func newStore(d *database) *Store {
	return &Store{database: d,
		Actors: ActorStore{d}, Audit: AuditStore{d}, Groups: GroupStore{d}, Links: LinkStore{d}, Marks: MarkStore{d}, Mirrors: MirrorStore{d},
		Models: ModelStore{d}, Peers: PeerStore{d}, Pending: PendingStore{d}, Repos: RepoStore{d}, Roles: RoleStore{d}, Secrets: SecretStore{d}, SigningKeys: SigningKeyStore{d},
		Spend: SpendStore{d}, Tokens: TokenStore{d}, Triggers: TriggerStore{d}, Webhooks: WebhookStore{d}}
}

type database struct {
	db       *sql.DB
	writing  sync.Mutex // queues writers here, where they hold no connection
	prepared sync.Map   // query text to *sql.Stmt

	reserve *disk.Reserve

	tokenPaces sync.Map // actor to *rate.Limiter
}

// Open opens the accounts file at path, creating or upgrading it as needed.
func Open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, fmt.Errorf("open accounts: %w", err)
	}
	db, err := sql.Open("sqlite", dataSource(path))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := newStore(&database{db: db, reserve: &disk.Reserve{Path: filepath.Join(filepath.Dir(path), ReserveFile)}})
	// Opening makes SQLite's side files, and a forge must be able to start on a full disk.
	if err := s.reserve.Spend(func() error { return s.explain(s.migrate(ctx, migrations)) }); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return s, nil
}

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }

// createPrivate runs before SQLite does, because SQLite gives its side files the main file's mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return os.Chmod(path, 0o600)
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func dataSource(path string) string {
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(10000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)",
			"fullfsync(ON)", // on macOS a plain fsync stops at the drive's cache
			"cache_size(-512)",
		},
	}
	return (&url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}).String()
}

// write runs change in a transaction, and returns once that is on disk or undone.
// On a full disk it may call change again.
func (s *database) write(ctx context.Context, change func(*sql.Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	attempt := func() error { return s.explain(s.transact(ctx, change)) }
	if ctx.Value(urgent{}) == nil {
		return attempt()
	}
	return s.reserve.Spend(attempt)
}

func (s *database) transact(ctx context.Context, change func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// statement prepares each query once. Queries are constants, so they are few.
func (s *database) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	stmt, err := s.db.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return known.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

type row interface{ Scan(into ...any) error }

// readOne returns the query's first row, or sql.ErrNoRows.
func readOne[T any](ctx context.Context, s *database, scan func(row) (T, error), query string, args ...any) (T, error) {
	stmt, err := s.statement(ctx, query)
	if err != nil {
		var none T
		return none, err
	}
	// Watching for cancellation starts goroutines, which cost more than an indexed read.
	return scan(stmt.QueryRowContext(context.WithoutCancel(ctx), args...))
}

func readAll[T any](ctx context.Context, s *database, scan func(row) (T, error), query string, args ...any) ([]T, error) {
	return queryAll(ctx, s.db, scan, query, args...)
}

// querier is the database, or a transaction in it.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func queryAll[T any](ctx context.Context, from querier, scan func(row) (T, error), query string, args ...any) ([]T, error) {
	rows, err := from.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, rows.Err()
}

func scanValue[T any](r row) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

// changeRows runs a statement, and returns ifNone when it touched no row.
func changeRows(ctx context.Context, tx *sql.Tx, ifNone error, statement string, args ...any) error {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed > 0 {
		return err
	}
	return ifNone
}
