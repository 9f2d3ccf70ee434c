package accounts

import (
	"context"
	"database/sql"
	"errors"
)

// MarkStore holds what each reviewer has looked at.
type MarkStore struct{ *database }

// Viewer is an actor who reads a Place, which is named by its ID. What they have read is private
// and proves nothing, so it is kept here and not in the repository.
type Viewer struct{ Repo, Place, Actor string }

// Marks lists the versions of files that a viewer has marked as reviewed.
func (s MarkStore) Marks(ctx context.Context, v Viewer) ([]string, error) {
	return readAll(context.WithoutCancel(ctx), s.database, scanValue[string],
		"SELECT version FROM marks WHERE repo = ? AND place = ? AND actor = ?", v.Repo, v.Place, v.Actor)
}

// SetMark puts a mark on one version of a file, or takes it off.
func (s MarkStore) SetMark(ctx context.Context, v Viewer, version string, marked bool) error {
	statement := "DELETE FROM marks WHERE repo = ? AND place = ? AND actor = ? AND version = ?"
	if marked {
		statement = "INSERT OR IGNORE INTO marks (repo, place, actor, version) VALUES (?, ?, ?, ?)"
	}
	return s.write(ctx, func(tx *sql.Tx) error { return changeRows(ctx, tx, nil, statement, v.Repo, v.Place, v.Actor, version) })
}

// Visits are the two latest revisions that a viewer has looked at.
type Visits struct{ Latest, Before int }

// Visit records a look at a revision. It writes only if that is later than any before.
func (s MarkStore) Visit(ctx context.Context, v Viewer, revision int) (Visits, error) {
	known, err := readOne(ctx, s.database, scanVisits,
		"SELECT latest, earlier FROM visits WHERE repo = ? AND place = ? AND actor = ?", v.Repo, v.Place, v.Actor)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	if err != nil || revision <= known.Latest {
		return known, err
	}
	return Visits{revision, known.Latest}, s.write(ctx, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, nil, `INSERT INTO visits (repo, place, actor, latest, earlier) VALUES (?, ?, ?, ?, 0)
			ON CONFLICT DO UPDATE SET earlier = latest, latest = excluded.latest WHERE excluded.latest > latest`, v.Repo, v.Place, v.Actor, revision)
	})
}

func scanVisits(r row) (v Visits, err error) {
	err = r.Scan(&v.Latest, &v.Before)
	return v, err
}
