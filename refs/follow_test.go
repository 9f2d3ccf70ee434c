package refs

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"maps"
	"path/filepath"
	"testing"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/refs/internal/gittest"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"
)

// move puts a new commit on a branch or deletes it, unless another is in its way.
func (f *fixture) move(t *rapid.T, branches ...string) (u Update, moved bool) {
	q, ref := f.NewQuarantine(), Heads+rapid.SampledFrom(branches).Draw(t, "branch")
	defer q.Close()
	if u = (Update{Ref: ref, Old: f.Snapshot().Get(ref)}); u.Old.IsZero() || rapid.Bool().Draw(t, "keep") {
		u.New = putCommit(q, NewID(), u.Old)
	}
	if f.Snapshot().CheckRoom([]Update{u}) != nil {
		return u, false
	}
	return u, gittest.Must(true, f.commit(q, u))
}

func newFollowerStorage() (*Storage, ssh.Signer) {
	key := gittest.Must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))))
	return gittest.Must(NewStorage(context.Background(), Config{Key: key})), key
}

func (f *fixture) pull(home *fixture) {
	var pack bytes.Buffer
	ctx, q, have := context.Background(), f.NewQuarantine(), f.Snapshot().Ledger()
	defer q.Close()
	gittest.Must(0, home.Replication.WriteSince(ctx, &pack, home.Snapshot(), have))
	gittest.Must(0, q.ReceiveImport(ctx, &pack))
	gittest.Must(0, f.Replication.Sync(ctx, Pulled{
		Incoming: Incoming{Objects: q, Tip: home.Snapshot().Tip(), Signer: forgeKey.PublicKey(), Whole: have.Seq == 0}, Peer: "a", Alias: "b", Writer: true,
		Keep: func(string, bool, *Snapshot) ([]string, error) { return nil, nil }, Again: func(Update) bool { return false },
	}))
}

func TestASyncLeavesWordOfAPurgeOnTheDisk(t *testing.T) {
	t.Parallel()
	storage, _ := newFollowerStorage()
	home, dir := newFixture(t), filepath.Join(t.TempDir(), "follower")
	follower := &fixture{gittest.Must(storage.Follow(dir)), gittest.Dir(dir)}
	defer follower.Close()
	for i, step := range []struct {
		kind   string
		begins bool
	}{{KindPurge, false}, {"push", false}, {KindPurge, true}, {"push", true}} { // a first sync has nothing to erase
		gittest.Must(home.Commit(t.Context(), Transaction{Kind: step.kind}))
		if follower.pull(home); Purging(dir) != step.begins {
			t.Fatalf("after sync %d a purge is under way: %v", i+1, !step.begins)
		}
	}
	if follower.Maintenance.FinishPurge(func() error { return disk.ErrFull }) == nil || !Purging(dir) {
		t.Error("a failure finished the purge")
	}
	if follower.Maintenance.FinishPurge(func() error { return follower.Maintenance.Prune(t.Context()) }) != nil || Purging(dir) {
		t.Error("the purge did not finish")
	}
}

// The branches are chosen to collide: the follower is b, so it knows b/x as x too.
func TestAFollowerKeepsItsWorkAndTheLedgerApart(t *testing.T) {
	t.Parallel()
	ctx, parent := context.Background(), t.TempDir()
	storage, key := newFollowerStorage()
	rapid.Check(t, func(t *rapid.T) {
		home, dir := createIn(parent), filepath.Join(parent, NewID())
		follower := &fixture{gittest.Must(storage.Follow(dir)), gittest.Dir(dir)}
		defer func() {
			home.Close()
			follower.Close()
		}()
		reopen := func() {
			follower.Close()
			follower.Repo = gittest.Must(storage.Open(dir))
		}
		var synced map[string]object.ID
		untaken := map[string]object.ID{}
		sync := func() {
			follower.pull(home)
			synced = home.table()
		}
		gittest.Must(home.Commit(ctx, Transaction{Kind: KindReceipt, Receipt: &Receipt{Peer: follower.Replication.fingerprint()}}))
		sync()
		for range rapid.IntRange(4, 16).Draw(t, "steps") {
			switch rapid.SampledFrom([]string{"home", "home", "local", "local", "sync", "take", "reopen"}).Draw(t, "step") {
			case "home":
				home.move(t, "main", "x", "x/y", "b/x", "b/x/y")
			case "local":
				if u, moved := follower.move(t, "x", "x/y", "z"); moved {
					untaken[u.Ref] = u.New
				}
			case "take":
				if waiting, _, _ := follower.Replication.Outbox(); len(waiting) > 0 {
					gittest.Must(home.Commit(ctx, Transaction{Kind: KindReceipt, Receipt: &Receipt{follower.Replication.fingerprint(), waiting[len(waiting)-1].ID}}))
					clear(untaken)
				}
				sync()
			case "sync":
				sync()
			case "reopen":
				reopen()
			}
			if ledger := maps.Collect(gittest.Must(follower.Replication.ledgerState()).all()); !maps.Equal(ledger, synced) {
				t.Fatalf("the follower takes the home's refs for\n%v\nand they were\n%v", ledger, synced)
			}
			for name, id := range untaken {
				if follower.Snapshot().Get(name) != id {
					t.Fatalf("work on %s is lost", name)
				}
			}
		}
		follower.checkRefs(t)
		gittest.Must(Verify(ctx, dir, forgeKey.PublicKey()))
		gittest.Must(0, follower.Replication.Adopt(admin))
		reopen()
		follower.checkRefs(t)
		if v := gittest.Must(Verify(ctx, dir, key.PublicKey())); follower.Snapshot().Follows() || len(v.Pending) > 0 {
			t.Fatalf("after the adoption: %+v", v)
		}
	})
}
