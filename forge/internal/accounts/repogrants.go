package accounts

import (
	"context"
	"database/sql"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
)

// RepoPrefix marks a grantee that is a repository, as in repo:team/app. No actor's name holds a colon.
const RepoPrefix = "repo:"

// GrantToRepo lets the runs and checks of app fetch lib.
func (s RoleStore) GrantToRepo(ctx context.Context, lib, app Repo) error {
	if lib.Dir == app.Dir {
		return fault.New(fault.Invalid, "the runs of %s read it already", lib.Name).Hint("name the other repository, whose runs need %s", lib.Name)
	}
	return s.audited(ctx, "repo grant", RepoPrefix+app.Name, string(Reader)+" of "+lib.Name, func(tx *sql.Tx) error {
		if err := checkNotExposed(ctx, tx, lib, app); err != nil {
			return err
		}
		return changeRows(ctx, tx, NoRepo(lib.Name), "REPLACE INTO repo_grants (repo, reader) SELECT dir, ? FROM repos WHERE dir = ?", app.Dir, lib.Dir)
	})
}

// checkNotExposed refuses a grant to a repository that people without a role here can read.
// A run can copy whatever it fetches into its log or its Place.
func checkNotExposed(ctx context.Context, tx *sql.Tx, lib, app Repo) error {
	var public bool
	var peer, home string
	err := tx.QueryRowContext(ctx, `
		SELECT public, coalesce((SELECT min(peer) FROM shares WHERE repo = name), ''), coalesce((SELECT peer FROM follows WHERE repo = name), '')
		FROM repos WHERE dir = ?`, app.Dir).Scan(&public, &peer, &home)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return NoRepo(app.Name)
	case err != nil:
		return err
	case public:
		return fault.New(fault.Conflict, "%s is public, so its runs could show %s to everyone", app.Name, lib.Name).
			Hint("first run `repo edit %s --private`", app.Name)
	case peer != "":
		return fault.New(fault.Conflict, "%s is shared with the peer %s, so its runs could show %s to that forge", app.Name, peer, lib.Name).
			Hint("first run `repo unshare %s %s`", app.Name, peer)
	case home != "":
		return fault.New(fault.Conflict, "%s follows the peer %s, so its runs could show %s to that forge", app.Name, home, lib.Name).
			Hint("grant %s only to repositories whose home is here", lib.Name)
	}
	return nil
}

// checkHoldsNoGrant is the other half of [checkNotExposed]: it comes before app is made public or shared.
func checkHoldsNoGrant(ctx context.Context, tx *sql.Tx, app, change string) error {
	lib, err := scanValue[string](tx.QueryRowContext(ctx, `
		SELECT lib.name FROM repo_grants g JOIN repos lib ON lib.dir = g.repo JOIN repos app ON app.dir = g.reader
		WHERE app.name = ? ORDER BY lib.name LIMIT 1`, app))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	return fault.New(fault.Conflict, "%s cannot be %s while it is granted %s, which its readers would gain", app, change, lib).
		Hint("a maintainer of %[1]s first runs `repo revoke %[1]s %s%s`", lib, RepoPrefix, app)
}

// RevokeFromRepo undoes [RoleStore.GrantToRepo]. Its refusal does not say whether app exists, since the caller need not read it.
func (s RoleStore) RevokeFromRepo(ctx context.Context, lib Repo, app string) error {
	none := fault.New(fault.NotFound, "%s is not granted to a repository named %s", lib.Name, quote(app)).Hint("`repo show %s` lists its grants", lib.Name)
	return s.audited(ctx, "repo revoke", RepoPrefix+app, lib.Name, func(tx *sql.Tx) error {
		return changeRows(ctx, tx, none, "DELETE FROM repo_grants WHERE repo = ? AND reader = (SELECT dir FROM repos WHERE name = ?)", lib.Dir, app)
	})
}

// GranteeRepos names the repositories whose runs may fetch lib, in order.
func (s RoleStore) GranteeRepos(ctx context.Context, lib Repo) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT name FROM repo_grants JOIN repos ON dir = reader WHERE repo = ? ORDER BY name", lib.Dir)
}

// GrantedRepos lists the folders of the repositories that are granted to the one in appDir, in order.
func (s RoleStore) GrantedRepos(ctx context.Context, appDir string) ([]string, error) {
	return readAll(ctx, s.database, scanValue[string], "SELECT repo FROM repo_grants WHERE reader = ? ORDER BY repo", appDir)
}
