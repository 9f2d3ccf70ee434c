package places_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/bailey-forge/bailey/jailer/purge"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/inbox"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// revertFixture has a Place, debug, that turns something on, and one on top of it, undo, that turns it off again.
func revertFixture(t *testing.T) (_ *fixture, debug object.ID) {
	t.Parallel()
	f := newFixture(t, files{"debug": "off\n", "code": "1\n", "notes": "some-private-text\n"}, nil)
	debug = f.push("agent-1", "debug", f.trunk(), files{"debug": "on\n", "code": "2\n"})
	f.push("agent-1", "undo", debug, files{"debug": "off\n", "undo": "text\n"})
	return f, debug
}

// copyTrunk makes a repository that has the trunk and none of the records. bring pushes another branch there.
func (f *fixture) copyTrunk() (copied *fixture, bring func(name string, head object.ID)) {
	copied = &fixture{t: f.t, ctx: f.ctx, dir: f.dir + ".copy", key: f.key, storage: f.storage}
	repo, err := f.storage.Create(copied.dir, "copy", "main", refs.Actor{Name: "admin"})
	f.must(err)
	repo.Close()
	copied.open()
	bring = func(name string, head object.ID) {
		var pack bytes.Buffer
		objects := copied.Repo.NewQuarantine()
		defer objects.Close()
		f.must(f.Repo.WritePack(f.ctx, &pack, []object.ID{head}, nil))
		f.must(objects.Receive(f.ctx, &pack))
		_, err := copied.Push(f.ctx, copied.as("admin"), places.Push{Updates: []refs.Update{{Ref: refs.Heads + name, New: head}}, Objects: objects})
		f.must(err)
	}
	bring("main", f.trunk())
	return copied, bring
}

func (f *fixture) firstIsReady() bool {
	rows, err := inbox.List(f.ctx, f.Store, f.checks, inbox.Viewer{Name: "admin", Approves: true, Maintains: true}, 10)
	f.must(err)
	return rows[0].Turn == inbox.Ready
}

func TestACopysInboxDoesNotAnswerForTheOriginal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	bottom := f.push("agent-1", "bottom", f.trunk(), files{"bottom": "text\n"})
	f.push("agent-1", "top", bottom, files{"top": "text\n"})
	f.must(f.promote("top", places.Promotion{Squash: true}))
	copied, bring := f.copyTrunk()
	defer copied.close()
	bring("bottom", bottom)
	if inCopy, inOriginal := copied.firstIsReady(), f.firstIsReady(); !inCopy || inOriginal {
		t.Errorf("it is ready in the copy, which lacks the top: %t; in the original: %t", inCopy, inOriginal)
	}
}

func TestATrailerCannotPassAnOpenPlaceOffAsLanded(t *testing.T) {
	f, debug := revertFixture(t)
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	tree, err := object.TreeOf(objects, f.trunk())
	f.must(err)
	message := "Tidy\n\nBailey-Place-Id: " + f.place("debug").ID + "\nBailey-Head: " + debug.String() + "\n"
	claim, err := objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: tree, Parents: []object.ID{f.trunk()}, Message: message})
	f.must(err)
	_, err = f.Push(f.ctx, f.as("admin"), places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", Old: f.trunk(), New: claim}}, Objects: objects})
	if f.must(err); f.trunk() != claim {
		t.Fatal("the commit is not the trunk")
	}
	f.must(f.promote("debug", places.Promotion{}))
}

func TestTheBottomOfAStackDoesNotLandAfterItsTop(t *testing.T) {
	for name, squash := range map[string]bool{"merged": false, "squashed": true} {
		t.Run(name, func(t *testing.T) {
			f, _ := revertFixture(t)
			f.must(f.promote("undo", places.Promotion{Squash: squash}))
			f.refused(f.promote("debug", places.Promotion{}), "nothing to promote")
			rows, err := inbox.List(f.ctx, f.Store, f.checks, inbox.Viewer{Name: "admin", Approves: true, Maintains: true}, 10)
			if f.must(err); rows[0].Turn == inbox.Ready || rows[0].Why != "has landed with another Place" {
				t.Errorf("the inbox gives it the turn %d: %s", rows[0].Turn, rows[0].Why)
			}
		})
	}
}

func TestARevertIsNotLostBesideAnotherSquashedLine(t *testing.T) {
	f, debug := revertFixture(t)
	side := f.push("agent-1", "side", f.trunk(), files{"side": "1\n"})
	side = f.push("agent-1", "side", side, files{"side": "2\n"})
	f.push("agent-1", "both", debug, files{"both": "text\n"})
	f.mergeIn("both", side)
	f.mergeIn("undo", side)
	f.must(f.promote("both", places.Promotion{Squash: true}))
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto")
}

func TestARevertIsNotLostBehindAMaintainersMerge(t *testing.T) {
	f, debug := revertFixture(t)
	start := f.trunk()
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	local := f.commit(objects, start, files{"local": "text\n"})
	tree, _, err := objects.Merge(f.ctx, local, f.trunk(), f.trunk())
	f.must(err)
	pulled, err := objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: tree, Parents: []object.ID{local, f.trunk()}, Message: "Merge\n"})
	f.must(err)
	_, err = f.Push(f.ctx, f.as("admin"), places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", Old: f.trunk(), New: pulled}}, Objects: objects})
	if f.must(err); f.trunk() != pulled {
		t.Fatal("the merge is not the trunk")
	}
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+debug.Short())
}

func TestARevertIsNotLostAfterAPurge(t *testing.T) {
	f, _ := revertFixture(t)
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	_, err := purge.Run(f.ctx, f.Jailer, purge.Request{Target: purge.Target{Secret: "some-private-text"}, Forge: f.key, By: refs.Actor{Name: "admin"},
		Key: func(string) ssh.Signer { return f.key }, Confirm: func([]refs.Update) error { return nil }})
	f.must(err)
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+f.place("debug").Head.Short())
}

func TestASquashIsFoundHoweverFarBackItIs(t *testing.T) {
	f, debug := revertFixture(t)
	f.push("agent-1", "same", debug, files{"same": "text\n"})
	f.must(f.promote("same", places.Promotion{Squash: true}))
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	head := f.commit(objects, f.trunk(), files{"long": "text\n"})
	tree, err := object.TreeOf(objects, head)
	for i := 0; i < 1100 && err == nil; i++ {
		head, err = objects.PutCommit(refs.ForgeSigner(f.key), object.Commit{Tree: tree, Parents: []object.ID{head}, Message: "Go on\n"})
	}
	f.must(err)
	_, err = f.Push(f.ctx, f.as("admin"), places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", Old: f.trunk(), New: head}}, Objects: objects})
	if f.must(err); f.trunk() != head {
		t.Fatal("the long history is not the trunk")
	}
	f.closeMany("old", chain.SaveEvery) // so that the index is saved
	f.inEachIndexState(func() {
		f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+debug.Short())
		f.refused(f.promote("debug", places.Promotion{}), "nothing to promote")
	})
}

// inEachIndexState runs check with the index as it is, as it is loaded at a start, and as it is made anew.
func (f *fixture) inEachIndexState(check func()) {
	check()
	f.restart()
	check()
	f.close()
	f.must(os.Remove(f.Repo.PrivateDir("places.index")))
	f.open()
	check()
}

func TestARevertIsNotLostBehindACherryPick(t *testing.T) {
	f, debug := revertFixture(t)
	f.push("agent-1", "work", debug, files{"work": "text\n"})
	f.push("agent-2", "picked", f.trunk(), files{"debug": "on\n", "code": "2\n"})
	f.must(f.promote("picked", places.Promotion{}))
	f.refused(f.promote("undo", places.Promotion{}), `main has "debug" as an earlier commit of undo left it`)
	f.must(f.promote("work", places.Promotion{}))
}

func TestAPlaceThatMergedItsOwnSquashLands(t *testing.T) {
	f, debug := revertFixture(t)
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	f.push("agent-1", "more", debug, files{"more": "text\n"})
	f.mergeIn("more", f.trunk())
	f.push("agent-1", "more", f.place("more").Head, files{"debug": "off\n"})
	f.push("admin", "main", f.trunk(), files{"version": "2\n"})
	f.must(f.promote("more", places.Promotion{}))
	if got := f.filesOf(f.Repo, f.trunk())["debug"]; got != "off\n" {
		t.Errorf("debug is %q", got)
	}
}

func TestARevertIsNotLostInAnImportedCopy(t *testing.T) {
	f, _ := revertFixture(t)
	old := f.push("agent-1", "old", f.trunk(), files{"old": "text\n"})
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	copied, bring := f.copyTrunk()
	defer copied.close()
	bring("old", old)
	f.must(copied.promote("old", places.Promotion{}))
	bring("undo", f.place("undo").Head)
	f.refused(copied.promote("undo", places.Promotion{}), "git rebase origin/main")
}

func TestWhoeverOffersARevertedSquashAgainLearnsHowToLandIt(t *testing.T) {
	f, debug := revertFixture(t)
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	f.push("admin", "main", f.trunk(), files{"debug": "off\n", "code": "1\n"})
	_, err := f.Create(f.ctx, f.as("agent-1"), places.CreateOptions{Name: "again", From: debug.String()})
	f.must(err)
	f.refused(f.promote("again", places.Promotion{}), "revert the revert")
	f.refused(f.promote("undo", places.Promotion{}), "revert the revert")
}

func TestAConflictWithASquashIsNotToBeMergedAway(t *testing.T) {
	f, debug := revertFixture(t)
	f.push("agent-1", "undo", f.place("undo").Head, files{"code": "3\n"})
	f.must(f.promote("debug", places.Promotion{Squash: true}))
	err := f.promote("undo", places.Promotion{})
	f.refused(err, "conflicts with main")
	f.refused(err, "git rebase --onto origin/main "+debug.Short())
}

func TestWhatAPlaceTakesBackOfASquashedOneIsNotLost(t *testing.T) {
	f, fix := fixedFixture(t)
	f.push("agent-1", "undo", fix, files{"guard": "broken\n", "undo": "text\n"})
	f.push("agent-1", "work", fix, files{"work": "text\n"})
	f.approve("undo")
	f.approve("work")
	f.must(f.promote("fix", places.Promotion{Squash: true}))
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+fix.Short())
	f.must(f.promote("work", places.Promotion{}))
}

func TestARevertIsNotLostIfTheSquashedPlaceWentOn(t *testing.T) {
	f, fix := fixedFixture(t)
	f.push("agent-1", "undo", fix, files{"guard": "broken\n", "undo": "text\n"})
	f.push("agent-1", "work", fix, files{"work": "text\n"})
	f.push("agent-2", "fix", fix, files{"later": "text\n"})
	for _, name := range []string{"fix", "undo", "work"} {
		f.approve(name)
	}
	f.must(f.promote("fix", places.Promotion{Squash: true}))
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+fix.Short())
	f.must(f.promote("work", places.Promotion{}))
}

func TestARevertIsNotLostBehindALaterSquash(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"debug": "off\n"}, nil)
	fix := f.push("agent-2", "fix", f.trunk(), files{"fix": "text\n"})
	middle := f.push("agent-1", "middle", fix, files{"debug": "on\n"})
	f.push("agent-1", "sibling", fix, files{"sibling": "text\n"})
	f.push("agent-1", "undo", middle, files{"debug": "off\n", "undo": "text\n"})
	for _, name := range []string{"fix", "middle", "sibling"} {
		f.must(f.promote(name, places.Promotion{Squash: true}))
	}
	f.refused(f.promote("undo", places.Promotion{}), "git rebase --onto origin/main "+middle.Short())
}

func TestAPlaceThatMergedTheTrunkBeforeASquashLands(t *testing.T) {
	f, fix := fixedFixture(t)
	f.push("agent-1", "work", fix, files{"work": "text\n"})
	f.push("admin", "main", f.trunk(), files{"version": "1\n"})
	f.mergeIn("work", f.trunk())
	f.push("admin", "main", f.trunk(), files{"version": "2\n"})
	f.approve("work")
	f.must(f.promote("fix", places.Promotion{Squash: true}))
	f.must(f.promote("work", places.Promotion{}))
}
