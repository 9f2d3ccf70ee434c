package accounts

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// refused checks that err is a fault of the given kind, with the given cause and some next step.
func refused(t *testing.T, err error, kind fault.Kind, cause string) {
	t.Helper()
	if fault.KindOf(err) != kind || !strings.Contains(fmt.Sprint(err), cause) || !strings.Contains(fmt.Sprint(err), "\nhint: ") {
		t.Errorf("got %v (kind %d); want kind %d with %q and a hint", err, fault.KindOf(err), kind, cause)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v; want %v", got, want)
	}
}

func openAt(t testing.TB, path string) *Store {
	s := must(Open(t.Context(), path))
	t.Cleanup(func() { check(s.Close()) })
	return s
}

// team is a store with admin, Reviewer and the reviewer's agent1, who have one key each.
func team(t testing.TB) *Store {
	s := openAt(t, filepath.Join(t.TempDir(), "accounts.db"))
	must(s.Actors.AddActor(t.Context(), NewActor{Name: "admin", Kind: Human, Admin: true, Key: freshKey()}))
	must(s.Actors.AddActor(t.Context(), NewActor{Name: "Reviewer", Kind: Human, Key: freshKey()}))
	must(s.Actors.AddActor(t.Context(), NewActor{Name: "agent1", Kind: Agent, Owner: "reviewer", Key: freshKey()}))
	return s
}

func TestFileIsPrivateDurableAndWhereAsked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my data?mode=ro#%41 é")
	check(os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "accounts.db")
	s := openAt(t, path)
	equal(t, must(s.Actors.HasActors(t.Context())), false)
	must(s.Actors.AddActor(t.Context(), NewActor{Name: "admin", Kind: Human}))
	signingKey := must(s.SigningKeys.SigningKey(t.Context(), "admin"))
	for _, suffix := range []string{"", "-wal", "-shm"} {
		equal(t, must(os.Stat(path+suffix)).Mode().Perm(), 0o600)
	}
	for pragma, want := range map[string]string{"journal_mode": "wal", "synchronous": "2", "foreign_keys": "1"} {
		equal(t, must(readOne(t.Context(), s.database, scanValue[string], "PRAGMA "+pragma)), want)
	}
	check(s.Close())

	check(os.Chmod(path, 0o644))
	s = openAt(t, path)
	equal(t, must(os.Stat(path)).Mode().Perm(), 0o600)
	equal(t, must(s.Actors.HasActors(t.Context())), true)
	equal(t, must(s.SigningKeys.SigningKey(t.Context(), "admin")).Equal(signingKey), true)
}

func TestMigrations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "accounts.db")
	s := openAt(t, path)
	next := append(slices.Clone(migrations), "CREATE TABLE later (x)")
	if s.migrate(t.Context(), append(slices.Clone(next), "not SQL")) == nil {
		t.Fatal("a broken step was applied")
	}
	check(s.migrate(t.Context(), next)) // fails if the broken upgrade left its table
	check(s.migrate(t.Context(), next))
	check(s.Close())
	_, err := Open(t.Context(), path)
	refused(t, err, fault.Conflict, fmt.Sprintf("format version %d", len(next)))
}

func TestOtherFileIsLeftAlone(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "accounts.db"), strings.Repeat("notes\n", 200)
	check(os.WriteFile(path, []byte(content), 0o600))
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v; want an error that names the file", err)
	}
	equal(t, string(must(os.ReadFile(path))), content)
}

func TestReadsDoNotWaitForAWrite(t *testing.T) {
	s := team(t)
	check(s.write(t.Context(), func(tx *sql.Tx) error {
		must(tx.ExecContext(t.Context(), "UPDATE actors SET disabled = 1"))
		equal(t, must(s.Actors.Actor(t.Context(), "agent1")).Disabled, false)
		return nil
	}))
	equal(t, must(s.Actors.Actor(t.Context(), "agent1")).Disabled, true)
}

func TestAdminsDisablingEachOtherLeaveOne(t *testing.T) {
	s := openAt(t, filepath.Join(t.TempDir(), "accounts.db"))
	names := strings.Fields("a b c d e f g h")
	for _, name := range names {
		must(s.Actors.AddActor(t.Context(), NewActor{Name: name, Kind: Human, Admin: true, Key: freshKey()}))
	}
	var group sync.WaitGroup
	var left atomic.Int32
	for _, name := range names {
		group.Go(func() {
			err := s.Actors.SetDisabled(t.Context(), name, true)
			equal(t, must(s.Actors.Actor(t.Context(), name)).Disabled, err == nil)
			if err != nil {
				refused(t, err, fault.Conflict, "last admin")
				left.Add(1)
			}
		})
	}
	group.Wait()
	equal(t, left.Load(), 1)
}

func BenchmarkRead(b *testing.B) {
	s, ctx := team(b), b.Context()
	check(s.Repos.AddRepo(ctx, Repo{Name: "demo", Dir: "d1"}, "admin"))
	fingerprint := must(s.Actors.Keys(ctx, "agent1"))[0].Fingerprint
	for name, read := range map[string]func(){
		"ActorByKey": func() { must(s.Actors.ActorByKey(ctx, fingerprint)) },
		"Repo":       func() { must(s.Repos.Repo(ctx, "demo")) },
		"Role":       func() { must(s.Roles.Role(ctx, "demo", "admin")) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				read()
			}
		})
	}
}
