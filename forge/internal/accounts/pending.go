package accounts

import (
	"context"
	"database/sql"
)

// PendingStore holds comments that are not published yet. Only their authors may see them, so they stay out of the repository.
type PendingStore struct{ *database }

// Commenter is a [Viewer] in person, or one of their runs, which must not publish what they wrote themselves.
type Commenter struct {
	Viewer
	Run string
}

// Add keeps an encoded comment, unless one with its ID is kept already.
func (s PendingStore) Add(ctx context.Context, c Commenter, id string, comment []byte) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, "INSERT OR IGNORE INTO pending_comments (repo, place, actor, run, id, comment) VALUES (?, ?, ?, ?, ?, ?)",
			c.Repo, c.Place, c.Actor, c.Run, id, comment)
	})
}

// List returns the encoded comments, oldest first.
func (s PendingStore) List(ctx context.Context, c Commenter) ([][]byte, error) {
	return readAll(ctx, s.database, scanValue[[]byte],
		"SELECT comment FROM pending_comments WHERE repo = ? AND place = ? AND actor = ? AND run = ? ORDER BY rowid", c.Repo, c.Place, c.Actor, c.Run)
}

// Remove drops the comments that have these IDs.
func (s PendingStore) Remove(ctx context.Context, c Commenter, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			err := changeRows(ctx, tx, nil, "DELETE FROM pending_comments WHERE repo = ? AND place = ? AND actor = ? AND run = ? AND id = ?",
				c.Repo, c.Place, c.Actor, c.Run, id)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
