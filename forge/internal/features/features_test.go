package features

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/features/runs"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

func TestMain(m *testing.M) { proof.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ssh.Signer {
	_, key, _ := ed25519.GenerateKey(nil)
	return must(ssh.NewSignerFromKey(key))
}

// fixture is a forge with an admin, and the repositories sound and damaged.
type fixture struct {
	*Forge
	config Config
	admin  host.Credential
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{config: Config{Dir: t.TempDir(), Key: newKey(), Log: slog.New(slog.DiscardHandler)}}
	f.Forge = must(Open(t.Context(), f.config))
	t.Cleanup(func() { must(0, f.Close()) })
	admin := must(f.Accounts.Actors.AddActor(t.Context(), accounts.NewActor{Name: "admin", Kind: accounts.Human, Admin: true}))
	f.admin = func(context.Context) (host.Identity, error) { return host.Identity{Account: admin}, nil }
	f.create(t, "sound", false)
	dir := f.Host.RepoPath(f.create(t, "damaged", false).Dir)
	must(0, errors.Join(os.RemoveAll(filepath.Join(dir, "objects")), os.WriteFile(filepath.Join(dir, "objects"), nil, 0o600),
		os.MkdirAll(filepath.Join(dir, "bailey", "tmp", "left-by-a-crash"), 0o700)))
	return f
}

// create leaves the new repository closed.
func (f *fixture) create(t *testing.T, name string, public bool) accounts.Repo {
	ctx, call, err := f.Host.Begin(t.Context(), f.admin)
	must(0, err)
	defer call.End()
	return must(f.Host.CreateRepo(ctx, call, name, "main", public))
}

func run[In, Out any](t *testing.T, f *fixture, op api.Op[In, Out], in In) error {
	ctx, call, err := f.Host.Begin(t.Context(), f.admin)
	must(0, err)
	defer call.End()
	_, err = f.Table.Call(ctx, call, op.Name, in)
	return err
}

func TestAForgeStartsWithADamagedRepository(t *testing.T) {
	f := newFixture(t)
	must(0, f.Close())
	f.Forge = must(Open(t.Context(), f.config))
	for name, opens := range map[string]bool{"sound": true, "damaged": false} {
		if err := f.Host.Use(t.Context(), name, func(*host.Repo) error { return nil }); (err == nil) != opens {
			t.Errorf("opening %s: %v", name, err)
		}
	}
}

func TestAPeerIsRemovedWhateverBecameOfAnothersRepository(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for _, name := range []string{"awaited", "other"} {
		must(0, f.Accounts.Peers.AddPeer(ctx, accounts.Peer{Name: name, Address: "127.0.0.1:0", Key: newKey().PublicKey()}, false))
	}
	must(0, errors.Join(f.Accounts.Peers.Share(ctx, "damaged", "awaited", accounts.Reader), f.Accounts.Peers.AwaitPeers(ctx)))
	if err := run(t, f, api.PeerRemoveOp, api.OfPeer{Name: "other"}); err != nil {
		t.Error(err)
	}
}

func TestGoingPrivateEndsACallThatCameByAFormerName(t *testing.T) {
	f := newFixture(t)
	must(0, run(t, f, api.RepoEditOp, api.RepoEdit{InRepo: api.InRepo{Repo: "sound"}, Name: new("renamed"), Public: true}))

	reading, visitor, err := f.Host.Begin(t.Context(), host.Anonymous)
	must(0, err)
	defer visitor.End()
	must(0, visitor.Authorize(reading, host.Need{Permission: access.Read, Repo: "sound"}))
	f.create(t, "sound", true)

	must(0, run(t, f, api.RepoEditOp, api.RepoEdit{InRepo: api.InRepo{Repo: "renamed"}, Private: true}))
	if reading.Err() == nil {
		t.Fatal("the visitor still reads, by the right to a new repository with the former name")
	}
}

func TestARunReadsItsOwnRepositoryPublicOnesAndGrantedOnes(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	service, roles := runs.New(runs.Config{Repos: f.Accounts.Repos, Roles: f.Accounts.Roles}), f.Accounts.Roles
	listed := map[string]accounts.Repo{}
	for _, name := range []string{"app", "lib", "base", "private", "open"} {
		listed[name] = f.create(t, name, name == "open")
	}
	app := listed["app"]
	must(0, roles.GrantToRepo(ctx, listed["lib"], app))
	must(0, roles.GrantToRepo(ctx, listed["base"], app))
	must(0, roles.GrantToRepo(ctx, listed["private"], listed["lib"])) // grants do not chain

	for _, name := range []string{"app", "lib", "open"} {
		if got, err := service.MayRead(ctx, app.Dir, "/"+name+".git"); got.Dir != listed[name].Dir {
			t.Errorf("reading %s: got %v, %v", name, got, err)
		}
	}
	if got := must(roles.GrantedRepos(ctx, app.Dir)); !slices.Equal(got, []string{listed["base"].Dir, listed["lib"].Dir}) {
		t.Errorf("granted: %v", got)
	}

	_, private := service.MayRead(ctx, app.Dir, "private")
	must(0, f.Accounts.Repos.DeleteRepo(ctx, "private"))
	_, missing := service.MayRead(ctx, app.Dir, "private")
	if private == nil || missing == nil || private.Error() != missing.Error() || !strings.Contains(private.Error(), "`bailey repo grant private repo:app reader`") {
		t.Errorf("private: %v\nmissing: %v", private, missing)
	}

	must(0, f.Accounts.Repos.DeleteRepo(ctx, "lib"))
	f.create(t, "lib", false)
	if _, err := service.MayRead(ctx, app.Dir, "lib"); err == nil {
		t.Error("a new repository inherited the grant of a deleted one")
	}
}

func TestOnlyIdleRepositoriesClose(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	listed := map[string]accounts.Repo{}
	for _, name := range []string{"idle", "held", "pending", "recent", "checking"} {
		listed[name] = f.create(t, name, false)
		must(0, run(t, f, api.TaskOpenOp, api.TaskOpen{InRepo: api.InRepo{Repo: name}, Title: "Sweep"}))
	}
	_, release, err := f.Host.Acquire(ctx, listed["held"])
	must(0, err)
	defer release()
	must(0, f.Accounts.Triggers.EnableTrigger(ctx, accounts.Trigger{Repo: "pending", Name: "nightly", By: "admin"}))

	f.Host.CloseIdle(ctx, time.Now().Add(time.Minute))
	if !f.Host.IsOpen(listed["recent"]) {
		t.Error("a repository closed although it was used within the hour")
	}
	checking, leave, err := f.Host.Acquire(ctx, listed["checking"])
	must(0, err)
	defer checking.Git.Maintenance.BeginTask()()
	leave()
	closeUntil(f, time.Now().Add(2*time.Hour), 2)
	for name, open := range map[string]bool{"idle": false, "held": true, "pending": true, "checking": true} {
		if f.Host.IsOpen(listed[name]) != open {
			t.Errorf("%s: open should be %v", name, open)
		}
	}
	if err := run(t, f, api.TaskOpenOp, api.TaskOpen{InRepo: api.InRepo{Repo: "idle"}, Title: "Sweep again"}); err != nil {
		t.Errorf("a closed repository does not open again: %v", err)
	}
}

// closeUntil waits for the background work that keeps a repository open for a while after its last use.
func closeUntil(f *fixture, now time.Time, left int) {
	for f.Host.CloseIdle(context.Background(), now) > left {
		time.Sleep(20 * time.Millisecond)
	}
}

func TestOnlyTheLatestIdleRepositoriesStayOpen(t *testing.T) {
	f := newFixture(t)
	var listed []accounts.Repo
	for i := range 20 {
		listed = append(listed, f.create(t, fmt.Sprint("demo-", i), false))
		must(0, run(t, f, api.TaskOpenOp, api.TaskOpen{InRepo: api.InRepo{Repo: listed[i].Name}, Title: "Sweep"}))
	}
	closeUntil(f, time.Now().Add(time.Minute), 16)
	for i, repo := range listed {
		if f.Host.IsOpen(repo) != (i >= 4) {
			t.Errorf("%s is open: %v", repo.Name, f.Host.IsOpen(repo))
		}
	}
}

func TestAnInboxOpensOnlyTheRepositoriesThatHaveSomethingForIt(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	listed, demo := f.create(t, "demo", false), api.InRepo{Repo: "demo"}
	must(0, f.Host.Use(ctx, "demo", func(r *host.Repo) error {
		objects := r.Git.NewQuarantine()
		defer objects.Close()
		first := must(objects.PutCommit(refs.ForgeSigner(f.config.Key), object.Commit{Tree: objects.Put(object.KindTree, nil), Message: "Start\n"}))
		_, err := r.Git.Commit(ctx, refs.Transaction{Kind: "import", Actor: refs.Actor{Name: "admin"}, Objects: objects, Updates: []refs.Update{{Ref: refs.Heads + "main", New: first}}})
		return err
	}))
	inboxOpens := func() bool {
		closeUntil(f, time.Now().Add(2*time.Hour), 0)
		must(0, run(t, f, api.InboxOp, api.Inbox{Limit: 10}))
		return f.Host.IsOpen(listed)
	}
	if inboxOpens() {
		t.Error("it opened a repository that has nothing")
	}
	must(0, run(t, f, api.PlaceCreateOp, api.PlaceCreate{InRepo: demo, Place: "work"}))
	if !inboxOpens() {
		t.Error("it left out a repository with an open Place")
	}
}
