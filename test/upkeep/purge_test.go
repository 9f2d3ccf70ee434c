package upkeep

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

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
