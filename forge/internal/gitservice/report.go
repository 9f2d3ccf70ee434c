package gitservice

import (
	"fmt"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

const (
	progressInterval = time.Second
	maxPlacesListed  = 10
)

// showProgress tells a client that waits long that its push is being judged.
func showProgress(request *gitwire.Push) (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticks := time.NewTicker(progressInterval)
		defer ticks.Stop()
		for waited := progressInterval; ; waited += progressInterval {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			if request.Quiet() {
				request.KeepAlive()
			} else {
				request.Say(fmt.Sprintf("Judging the push: %v\r", waited))
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

// explainDiscarded tells a pusher what became of their held pushes to the same refs.
func (s Receiver) explainDiscarded(call *host.Call, updates []refs.Update) string {
	records, err := call.Repo.Jailer.Pushes.TakeNotices(call.Actor(), updates)
	if err != nil { // the push itself has its verdict, and the next one tells again
		s.Log.Warn("cannot tell a pusher of a discarded push", "repo", call.Repo.Name, "error", err)
	}
	var out strings.Builder
	for _, r := range records {
		fmt.Fprintf(&out, "Your held push %s was %s\n\n", r.ID, text.Line(r.WhyDiscarded()))
	}
	return out.String()
}

func explainStop(repo string, outcome places.Outcome) string {
	var out strings.Builder
	fmt.Fprintf(&out, "The Jailer %s push %s. No ref has moved.\n\n", outcome.Verdict, outcome.ID)
	for _, f := range outcome.Findings {
		fmt.Fprintln(&out, f)
	}
	if outcome.Verdict == jailer.Held {
		fmt.Fprintf(&out, "\nYou need not push again. A maintainer decides with:\n    bailey push show %[1]s %[2]s\n"+
			"    bailey push promote %[1]s %[2]s   (or: push discard)\nIf it is discarded, `push show` and your `inbox` say why.\n", repo, outcome.ID)
	}
	return out.String()
}

func (s Receiver) explainPromotion(call *host.Call, outcome places.Outcome) string {
	var out strings.Builder
	repo, at := call.Repo, call.Repo.Git.Snapshot()
	if at.TrunkTip().IsZero() && len(outcome.Places) > 0 && outcome.Places[0].State == places.Open {
		p := outcome.Places[0] // by its hash, since the pusher's branch may have another name
		fmt.Fprintf(&out, "The trunk of %[1]s, %[2]s, does not exist yet. A maintainer can start it from %[3]s with:\n    git push %[4]s/%[1]s %[5]s:refs/heads/%[2]s\n",
			repo.Name, at.Trunk(), p.Name, s.SSHURL, p.Head)
	} else if outcome.Imported {
		fmt.Fprintf(&out, "Imported into %s. Its trunk is %s.\n", repo.Name, at.Trunk())
		if warning := view.UnusedWorkflows(repo); warning != "" {
			fmt.Fprintf(&out, "%s. To see what to do: bailey repo show %s\n", warning, repo.Name)
		}
	}
	for i, p := range outcome.Places {
		switch {
		case i == maxPlacesListed:
			fmt.Fprintf(&out, "And %d more Places.\n", len(outcome.Places)-i)
			return out.String()
		case p.State == places.Discarded:
			fmt.Fprintf(&out, "Discarded the Place %[1]s. To undo that: bailey place restore %[2]s %[1]s\n", p.Name, repo.Name)
		case p.Revision == 1:
			fmt.Fprintf(&out, "Opened the Place %s: %s\n", p.Name, text.Line(p.Title))
		default:
			fmt.Fprintf(&out, "Revision %d of the Place %s: %s\n", p.Revision, p.Name, text.Line(p.Title))
		}
		if p.State == places.Open {
			fmt.Fprintf(&out, "Its target is %s.\n", p.TargetName(at))
		}
	}
	return out.String()
}
