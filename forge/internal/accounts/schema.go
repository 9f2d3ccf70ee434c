package accounts

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/bailey-forge/bailey/internal/fault"
)

// migrations only ever grows at its end: a file's user_version counts the steps that it has had.
// Times are microseconds since the Unix epoch.
var migrations = []string{`
	CREATE TABLE actors (
		name        TEXT NOT NULL COLLATE NOCASE UNIQUE,
		kind        TEXT NOT NULL,
		owner       TEXT COLLATE NOCASE REFERENCES actors (name),
		admin       INTEGER NOT NULL,
		disabled    INTEGER NOT NULL DEFAULT 0,
		created     INTEGER NOT NULL,
		expires     INTEGER,
		signing_key BLOB NOT NULL,
		id          INTEGER PRIMARY KEY
	) STRICT;

	CREATE TABLE keys (
		fingerprint TEXT NOT NULL UNIQUE,
		actor       TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
		public      BLOB NOT NULL,
		comment     TEXT NOT NULL,
		added       INTEGER NOT NULL,
		id          INTEGER PRIMARY KEY
	) STRICT;
	CREATE INDEX keys_by_actor ON keys (actor);

	CREATE TABLE repos (
		name    TEXT NOT NULL COLLATE NOCASE UNIQUE,
		dir     TEXT NOT NULL UNIQUE,
		public  INTEGER NOT NULL,
		created INTEGER NOT NULL,
		id      INTEGER PRIMARY KEY
	) STRICT;

	CREATE TABLE grants (
		repo  TEXT NOT NULL COLLATE NOCASE REFERENCES repos (name) ON DELETE CASCADE,
		actor TEXT NOT NULL COLLATE NOCASE REFERENCES actors (name),
		role  TEXT NOT NULL,
		PRIMARY KEY (repo, actor)
	) STRICT, WITHOUT ROWID;
`}

// migrate applies the steps that the file lacks, all or none.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		version, err := scanValue[uint](tx.QueryRowContext(ctx, "PRAGMA user_version"))
		if err != nil || version == uint(len(steps)) {
			return err
		}
		if version > uint(len(steps)) {
			return fault.New(fault.Conflict, "the accounts file has format version %d, and this Bailey reads up to %d", version, len(steps)).
				Hint("run the newer Bailey that wrote it")
		}
		for _, step := range steps[version:] {
			if _, err := tx.ExecContext(ctx, step); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
		return err
	})
}
