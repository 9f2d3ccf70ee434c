package upkeep

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// A recall has the forge write the episode that it owes for a discard.
func TestNoRecallBesideAPurgeWritesTheSecretBack(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	for round := range 4 {
		repo, secret := fmt.Sprint("demo", round), fmt.Sprint(round, "-correct-horse-staple")
		f.Seed(repo, rig.Files{"README.md": "A demo.\n"})
		f.Indexed(repo)
		f.Admin.Run("place", "create", repo, "leaky").OK()
		f.Admin.Run("place", "discard", repo, "leaky", "--reason", "It has "+secret).OK()
		var recall sync.WaitGroup
		recall.Go(func() {
			time.Sleep(time.Duration(round) * 6 * time.Millisecond) // so that each round meets another part of the purge
			f.Admin.Run("memory", "recall", repo, "horse")
		})
		purge := f.Admin.Run("repo", "purge", repo, "--secret", secret, "--yes")
		recall.Wait()
		purge.OK()
		f.Indexed(repo)
		if found := f.Holding(secret); found != nil {
			t.Fatalf("in round %d it is still in %v", round, found)
		}
	}
}

func TestNoPushBesideAPurgeKeepsTheOldHistory(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"config.ini": secret})
	var pushers sync.WaitGroup
	var stop atomic.Bool
	var promoted atomic.Int64
	defer pushers.Wait()
	defer stop.Store(true)
	for _, name := range []string{"one", "two"} {
		c := f.Admin.Clone("demo")
		pushers.Go(func() {
			// Each push opens a Place, so none is refused merely because its branch has moved.
			const script = `git commit -q --allow-empty -m $1 && git push -q origin HEAD:$1-$(git rev-list --count HEAD)`
			for !stop.Load() {
				if c.Actor.Command(c.Dir, "sh", "-c", script, "sh", name).Run() == nil {
					promoted.Add(1)
				}
			}
		})
	}
	rig.Eventually(t, "pushes land", func() bool { return promoted.Load() > 2 })
	f.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").OK()
	stop.Store(true)
	pushers.Wait()
	if found := f.Holding(secret); found != nil {
		t.Errorf("it is still in %v", found)
	}
	if kept := len(rig.JSON[[]struct{}](f.Admin, "place", "list", "demo", "--limit", "1000")); int64(kept) != promoted.Load() {
		t.Errorf("%d pushes were acknowledged, and there are %d Places", promoted.Load(), kept)
	}
	f.Check("demo")
}

func TestOnePurgeIsEnoughBesideARunThatHasReadTheSecret(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	f.Admin.Run("task", "open", "demo", "It is "+secret).OK()
	// The run's records are clean, so only its workspace has the text, until it delivers that.
	run := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "work", "--", "sh", "-c",
		`bailey task list demo > copy.txt; echo copied; until bailey task list demo | grep -q Onward; do sleep 0.1; done`)
	rig.Eventually(t, "the run has copied it", func() bool {
		return strings.Contains(f.Admin.Run("run", "logs", "demo", run.ID).OK(), "copied")
	})

	f.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").OK()

	f.Admin.Run("task", "open", "demo", "Onward").OK()
	f.Admin.Run("run", "wait", "demo", run.ID).OK()
	if copied := f.Admin.Run("code", "raw", "demo", "copy.txt", "--rev", "work").OK(); !strings.Contains(copied, "PURGED") {
		t.Errorf("the run delivered %s", copied)
	}
	f.Indexed("demo")
	if found := f.Holding(secret); found != nil {
		t.Errorf("it is still in %v", found)
	}
	f.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").Refused("nothing in the repository holds that")
	f.Check("demo")
}

func TestASilentClientDoesNotHoldUpAPurge(t *testing.T) {
	t.Parallel()
	const secret = "correct-horse-staple"
	f := rig.Start(t)
	f.Seed("demo", rig.Files{"config.ini": secret})
	fetch := f.Admin.SSH("git-upload-pack", "demo")
	_, inErr := fetch.StdinPipe() // which stays open, and says nothing
	out, outErr := fetch.StdoutPipe()
	if err := errors.Join(inErr, outErr, fetch.Start()); err != nil {
		t.Fatal(err)
	}
	if _, err := out.Read(make([]byte, 4)); err != nil {
		t.Fatal(err)
	}
	f.Admin.Run("repo", "purge", "demo", "--secret", secret, "--yes").OK()
	if fetch.Wait() == nil {
		t.Error("the fetch that began before the purge was not ended")
	}
}
