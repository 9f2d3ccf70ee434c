package triggers

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/events"
	"github.com/bailey-forge/bailey/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// unused is the executor of runs that stay queued.
type unused struct{ sandbox.Executor }

func (unused) Probe(context.Context) error { return nil }

func TestARunAtItsEventLimitBlocksNoOtherRun(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	admin := identity.Principal{Signer: refs.NewSigner("admin", key), Profile: identity.Profile{
		Pusher:    jailer.Pusher{Actor: refs.Actor{Name: "admin"}, Maintainer: true},
		MayRevise: func(context.Context, string, string) (bool, error) { return true, nil },
	}}
	git := must(must(refs.NewStorage(ctx, refs.Config{Key: key, Log: slog.Default()})).Create(filepath.Join(dir, "demo.git"), "demo", "main", admin.Actor))
	defer git.Close()
	jail, objects := must(jailer.New(git, jailer.Config{})), git.NewQuarantine()
	defer objects.Close()
	directory := func(context.Context, identity.Query) (identity.Profile, error) { return admin.Profile, nil }
	keyring := func(context.Context, identity.Query) (identity.Principal, error) { return admin, nil }
	book := places.NewStore(places.Config{Repo: git, Jailer: jail, Directory: directory}, refs.ForgeSigner(key), keyring)
	root := must(objects.PutCommit(admin.Signer, object.Commit{Tree: objects.Put(object.KindTree, nil), Message: "Start\n"}))
	must(book.Push(ctx, admin, places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", New: root}}, Objects: objects}))
	runner := runs.NewRunner(runs.Config{Dir: filepath.Join(dir, "runs"), Executor: unused{}, Log: slog.Default(), Announce: func() {}})
	defer runner.Stop()
	queued := must(runner.Open(runs.Repository{ID: "demo", Git: git, Jailer: jail, Places: book, Forge: refs.ForgeSigner(key),
		Keyring: keyring}))
	defer queued.Close()

	want := map[string]int{}
	for _, had := range []int{0, 10_000, 0} { // so that one comes after the full one, in either order
		earlier := runs.Record{Run: runs.Run{Events: had}} // whose count it takes over, as a fork does
		v := must(queued.Start(ctx, runs.Request{By: admin.Actor, As: admin.Actor, Place: "work", Command: []string{"true"}, After: earlier}))
		want[v.Run.ID] = max(had, 1)
	}
	e := &Engine{ctx: ctx, repo: Repository{Git: git, Places: book, Runs: queued, Keyring: keyring}}
	a := armed{Trigger{Name: "news", As: "admin", Wake: "news", PerHour: 1, MaxDepth: 1}, &progress{}, "admin"}
	if err := e.fire(a, events.Event{ID: "1", Time: time.Now().Add(time.Hour)}, nil); !strings.Contains(fmt.Sprint(err), "limit of 10000 events") {
		t.Errorf("the trigger's fault is %v", err)
	}
	for id, count := range want {
		if got := must(queued.Get(id)).Run.Events; got != count {
			t.Errorf("a run has %d events, not %d", got, count)
		}
	}
}
