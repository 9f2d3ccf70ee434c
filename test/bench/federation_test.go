package bench

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/load"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/sync/errgroup"
)

// newFollower starts a forge that may follow the home's demo.
func newFollower(b *testing.B, home *rig.Forge) *rig.Forge {
	follower := rig.Start(b)
	home.Introduce("follower", follower)
	follower.Introduce("home", home)
	home.Admin.Run("repo", "share", "demo", "follower", "reader").OK()
	return follower
}

// BenchmarkFirstFollow sets `repo follow` against `git clone --mirror`. BENCH_HISTORY names a git directory.
func BenchmarkFirstFollow(b *testing.B) {
	history := os.Getenv("BENCH_HISTORY")
	if history == "" {
		b.Skip("set BENCH_HISTORY")
	}
	home := rig.Start(b)
	home.Admin.Run("repo", "create", "demo").OK()
	(&rig.Clone{Dir: history, Actor: home.Admin}).Git("push", home.URL("demo"), "HEAD:refs/heads/main").OK()
	home.Indexed("demo")
	follower := newFollower(b, home)
	var clones, follows []time.Duration
	for b.Loop() {
		clones = append(clones, proof.Timed(func() { home.Admin.Clone("demo", "--mirror") }))
		follows = append(follows, proof.Timed(func() { follower.Admin.Run("repo", "follow", "home", "demo").OK() }))
		follower.Admin.Run("repo", "delete", "demo", "--yes").OK()
	}
	b.ReportMetric(proof.Median(follows)/proof.Median(clones), "x-clone")
}

// BenchmarkAnnouncedPush sets the time from the start of a push until a follower shows it against the push's own.
func BenchmarkAnnouncedPush(b *testing.B) {
	home := rig.Start(b)
	clone := home.Seed("demo", rig.Files{"README.md": "# Demo\n"})
	follower := newFollower(b, home)
	follower.Admin.Run("repo", "follow", "home", "demo").OK()
	var pushes, visible []time.Duration
	for b.Loop() {
		head := clone.Commit("Work", rig.Files{"work": strconv.Itoa(len(pushes))})
		visible = append(visible, proof.Timed(func() {
			pushes = append(pushes, proof.Timed(func() { clone.Git("push", "origin", "HEAD:main").OK() }))
			for shown := ""; shown != head; {
				shown = rig.JSON[api.Repo](follower.Admin, "repo", "show", "demo", "--brief").Head
			}
		}))
	}
	b.ReportMetric(proof.Median(visible)/proof.Median(pushes), "x-push")
}

type followedForge struct{ home, follower *rig.Forge }

func newFollowedForge(b *testing.B, entries int) followedForge {
	home := rig.Start(b)
	agents := load.ConnectAgents(b, home, 16)
	var filling errgroup.Group
	for _, a := range agents {
		filling.Go(func() (err error) {
			for n := 0; n < entries/len(agents) && err == nil; n++ {
				_, err = a.Run(fmt.Sprint("task open demo task-", n), "")
			}
			return err
		})
	}
	must(b, filling.Wait())
	follower := newFollower(b, home)
	follower.Admin.Run("repo", "follow", "home", "demo").OK()
	home.Indexed("demo")
	follower.Indexed("demo")
	return followedForge{home, follower}
}

// BenchmarkSync sets a ledger of -age entries against one of a tenth of that.
func BenchmarkSync(b *testing.B) {
	short, long := newFollowedForge(b, *age/10), newFollowedForge(b, *age)
	b.Run("nothing-new", func(b *testing.B) {
		proof.Compare(b, short, long, func(f followedForge) { f.follower.Admin.Run("repo", "sync", "demo").OK() })
	})
	// The write is timed too, since the follower starts on the entry as soon as it is announced.
	b.Run("one-entry", func(b *testing.B) {
		proof.Compare(b, short, long, func(f followedForge) {
			f.home.Admin.Run("task", "open", "demo", "One more").OK()
			f.follower.Admin.Run("repo", "sync", "demo").OK()
		})
	})
}
