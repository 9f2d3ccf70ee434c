package places_test

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/places/internal/change"
	"github.com/bailey-forge/bailey/places/queue"
	"github.com/bailey-forge/bailey/places/report"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

type files map[string]string

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// fixture is a repository with its Places, checks and queue. Its maintainer is admin, and actors named agent-N are agents.
type fixture struct {
	*places.Store
	checks  *checks.Runner
	queue   *queue.Queue
	t       failer
	ctx     context.Context
	dir     string
	key     ssh.Signer
	storage *refs.Storage
	checker checks.Checker
	stop    func()
	demoted sync.Map
}

// atLookup is the key of a function in a call's context, which runs whenever that call looks up an actor.
type atLookup struct{}

func newFixture(t testing.TB, trunk files, checker checks.Checker) *fixture {
	f := openFixture(t, t.TempDir(), trunk, checker)
	t.Cleanup(f.close)
	return f
}

func openFixture(t failer, dir string, trunk files, checker checks.Checker) *fixture {
	f := &fixture{t: t, ctx: context.Background(), dir: filepath.Join(dir, "repo.git"), checker: checker}
	_, private, _ := ed25519.GenerateKey(nil)
	f.key, _ = ssh.NewSignerFromKey(private)
	var err error
	f.storage, err = refs.NewStorage(f.ctx, refs.Config{Key: f.key})
	f.must(err)
	repo, err := f.storage.Create(f.dir, "demo", "main", refs.Actor{Name: "admin"})
	f.must(err)
	repo.Close()
	f.open()
	f.push("admin", "main", object.ID{}, trunk)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f *fixture) refused(err error, phrase string) {
	f.t.Helper()
	if fault.KindOf(err) == fault.Internal || !strings.Contains(err.Error(), phrase) {
		f.t.Fatalf("want a refusal that says %q, got: %v", phrase, err)
	}
}

func (f *fixture) open() {
	repo, err := f.storage.Open(f.dir)
	f.must(err)
	jail, err := jailer.New(repo, jailer.Config{})
	f.must(err)
	directory := func(ctx context.Context, q identity.Query) (identity.Profile, error) {
		if interrupt, ok := ctx.Value(atLookup{}).(func()); ok {
			interrupt()
		}
		return f.as(q.Actor.Name).Profile, nil
	}
	keyring := func(_ context.Context, q identity.Query) (identity.Principal, error) { return f.as(q.Actor.Name), nil }
	f.Store = places.NewStore(places.Config{Repo: repo, Jailer: jail, Directory: directory}, refs.ForgeSigner(f.key), keyring)
	f.checks = checks.NewRunner(checks.Config{Places: f.Store, Forge: refs.ForgeSigner(f.key), Checker: f.checker, Announce: func() {}, Log: slog.Default()})
	f.queue = queue.New(queue.Config{Places: f.Store, Forge: refs.ForgeSigner(f.key), Keyring: keyring, Checks: f.checks, Marker: f.marker(), Log: slog.Default()})
	stopIndexes, stopChecks, stopQueue := f.Start(), f.checks.Start(), f.queue.Start()
	f.stop = func() {
		stopQueue()
		stopChecks()
		stopIndexes()
	}
}

func (f *fixture) marker() string { return f.dir + ".queued" }

func (f *fixture) close() {
	f.stop()
	f.Repo.Close()
}

func (f *fixture) restart() {
	f.close()
	f.open()
}

// as takes NAME, or NAME/RUN for one of their runs.
func (f *fixture) as(who string) identity.Principal {
	name, run, _ := strings.Cut(who, "/")
	_, demoted := f.demoted.Load(name)
	revoked := demoted && name != "admin"
	pusher := jailer.Pusher{Actor: refs.Actor{Name: name, Run: run, Agent: strings.HasPrefix(name, "agent-")}, Maintainer: who == "admin" && !demoted}
	return identity.Principal{Signer: refs.NewSigner(name, f.key), Profile: identity.Profile{Pusher: pusher,
		MayRevise: func(_ context.Context, _, owner string) (bool, error) {
			return (owner == name && !revoked) || pusher.Maintainer, nil
		}}}
}

func (f *fixture) trunk() object.ID { return f.Repo.Snapshot().TrunkTip() }

func (f *fixture) filesOf(src object.Source, commit object.ID) files {
	changes, err := change.Span{To: commit}.Changes(f.ctx, src)
	f.must(err)
	all := files{}
	for _, c := range changes {
		content, err := change.ReadSmall(src, c.To)
		f.must(err)
		all[c.Path] = string(content)
	}
	return all
}

func putTree(objects *refs.Quarantine, all files) object.ID {
	var entries []object.Entry
	folders := map[string]files{}
	for path, content := range all {
		switch folder, rest, nested := strings.Cut(path, "/"); {
		case content == "":
		case !nested:
			entries = append(entries, object.Entry{Name: path, Node: object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, []byte(content))}})
		case folders[folder] == nil:
			folders[folder] = files{rest: content}
		default:
			folders[folder][rest] = content
		}
	}
	for name, inside := range folders {
		entries = append(entries, object.Entry{Name: name, Node: object.Node{Mode: object.ModeDir, ID: putTree(objects, inside)}})
	}
	return objects.Put(object.KindTree, object.EncodeTree(entries))
}

// commit changes the files of parent. Empty content deletes one.
func (f *fixture) commit(objects *refs.Quarantine, parent object.ID, changed files) object.ID {
	all := f.filesOf(objects, parent)
	maps.Copy(all, changed)
	id, err := objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: putTree(objects, all), Parents: []object.ID{parent}, Message: refs.NewID() + "\n"})
	f.must(err)
	return id
}

func (f *fixture) try(who, branch string, parent object.ID, changed files) (object.ID, places.Outcome) {
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	u := refs.Update{Ref: refs.Heads + branch, Old: f.Repo.Snapshot().Get(refs.Heads + branch), New: f.commit(objects, parent, changed)}
	outcome, err := f.Push(f.ctx, f.as(who), places.Push{Updates: []refs.Update{u}, Objects: objects})
	f.must(err)
	return u.New, outcome
}

func (f *fixture) push(who, branch string, parent object.ID, changed files) object.ID {
	f.t.Helper()
	head, outcome := f.try(who, branch, parent, changed)
	if outcome.Verdict != jailer.Promoted {
		f.t.Fatalf("the push was %s: %v", outcome.Verdict, outcome.Findings)
	}
	return head
}

// pushMany opens Places in one push, each with a file of its own.
func (f *fixture) pushMany(prefix string, count int) (updates []refs.Update) {
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	for i := range count {
		name := fmt.Sprint(prefix, i)
		updates = append(updates, refs.Update{Ref: refs.Heads + name, New: f.commit(objects, f.trunk(), files{name: name + "\n"})})
	}
	_, err := f.Push(f.ctx, f.as("agent-1"), places.Push{Updates: updates, Objects: objects})
	f.must(err)
	return updates
}

func (f *fixture) closeMany(prefix string, count int) {
	updates := f.pushMany(prefix, count)
	for i, u := range updates {
		updates[i] = refs.Update{Ref: u.Ref, Old: u.New}
	}
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	_, err := f.Push(f.ctx, f.as("agent-1"), places.Push{Updates: updates, Objects: objects})
	f.must(err)
}

func (f *fixture) place(name string) places.Place {
	f.t.Helper()
	p, err := f.Find(name)
	f.must(err)
	return p
}

func (f *fixture) detail(name string) report.Detail {
	f.t.Helper()
	d, err := report.Describe(f.ctx, f.Store, f.checks, f.queue, f.place(name))
	f.must(err)
	return d
}

func (f *fixture) promote(name string, how places.Promotion) error {
	_, err := f.queue.Promote(f.ctx, f.as("admin"), name, how)
	return err
}

func (f *fixture) until(name string, wanted func(places.Place) bool) places.Place {
	p, err := f.Await(f.ctx, f.place(name).ID, wanted)
	f.must(err)
	return p
}
