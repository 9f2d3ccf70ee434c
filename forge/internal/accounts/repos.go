package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// RepoStore holds the names and settings of repositories.
type RepoStore struct{ *database }

// Repo ties a repository's name to its folder.
type Repo struct {
	Name    string
	Dir     string // chosen by the forge, so that no typed name becomes a path
	Public  bool
	Created time.Time

	Description string
}

// NoRepo is the error for a name that no repository has. Answer with it for a repository that the
// caller may not read too, passing the name as typed, and the two cannot be told apart.
func NoRepo(name string) error {
	return fault.New(fault.NotFound, "no repository is named %s, or you may not read it", quote(name)).
		Hint("`repo list` shows yours; a maintainer gives access with `repo grant`")
}

// AddRepo records a repository with its creator as maintainer, or neither. A zero Created means now.
func (s RepoStore) AddRepo(ctx context.Context, repo Repo, creator string) error {
	name, err := RepoName(repo.Name)
	if err != nil {
		return err
	}
	if !filepath.IsLocal(repo.Dir) {
		return fmt.Errorf("add repository: folder %q is not inside the data directory", repo.Dir)
	}
	if repo.Created.IsZero() {
		repo.Created = time.Now()
	}
	return s.audited(ctx, "repo create", name, visibility(repo.Public), func(tx *sql.Tx) error {
		err := changeRows(ctx, tx, nameTaken(name),
			"INSERT INTO repos (name, dir, public, created) VALUES (?, ?, ?, ?) ON CONFLICT (name) DO NOTHING",
			name, repo.Dir, repo.Public, repo.Created.UnixMicro())
		if err != nil {
			return err
		}
		if err := dropFormerName(ctx, tx, name); err != nil {
			return err
		}
		return grant(ctx, tx, name, creator, Maintainer)
	})
}

func nameTaken(name string) error {
	return fault.New(fault.Conflict, "the repository name %s is taken", quote(name)).Hint("choose another; letter case does not count")
}

func visibility(public bool) string {
	if public {
		return "public"
	}
	return "private"
}

const (
	selectRepos     = "SELECT name, dir, public, created, description FROM repos "
	selectRepoInDir = selectRepos + "WHERE dir = ?"
)

func scanRepo(r row) (Repo, error) {
	var repo Repo
	var created int64
	if err := r.Scan(&repo.Name, &repo.Dir, &repo.Public, &created, &repo.Description); err != nil {
		return Repo{}, err
	}
	repo.Created = time.UnixMicro(created).UTC()
	return repo, nil
}

// Repo finds a repository by the name that [RepoName] gives, in any letter case. That may be a name that it once had.
func (s RepoStore) Repo(ctx context.Context, name string) (Repo, error) {
	repo, err := readOne(ctx, s.database, scanRepo, selectRepos+"WHERE name = ?", name)
	if errors.Is(err, sql.ErrNoRows) {
		repo, err = readOne(ctx, s.database, scanRepo, selectRepos+"WHERE dir = (SELECT f.dir FROM former_names f WHERE f.name = ?)", name)
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = NoRepo(name)
	}
	return repo, err
}

// RepoByDir finds a repository by its folder, which stays the same when it is renamed.
func (s RepoStore) RepoByDir(ctx context.Context, dir string) (Repo, error) {
	return readOne(ctx, s.database, scanRepoInDir, selectRepoInDir, dir)
}

func scanRepoInDir(r row) (Repo, error) {
	repo, err := scanRepo(r)
	if errors.Is(err, sql.ErrNoRows) {
		err = fault.New(fault.NotFound, "the repository has been deleted").Hint("`repo list` shows yours")
	}
	return repo, err
}

// Repos lists every repository, newest first.
func (s RepoStore) Repos(ctx context.Context) ([]Repo, error) {
	return readAll(ctx, s.database, scanRepo, selectRepos+"ORDER BY id DESC")
}

// DeleteRepo frees a repository's name and forgets its grants. The folder is the caller's to remove.
func (s RepoStore) DeleteRepo(ctx context.Context, name string) error {
	return s.audited(ctx, "repo delete", name, "", func(tx *sql.Tx) error {
		return changeRows(ctx, tx, NoRepo(name), "DELETE FROM repos WHERE name = ?", name)
	})
}
