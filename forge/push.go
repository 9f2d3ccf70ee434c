package forge

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/core"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

const (
	progressInterval = time.Second
	maxPlacesListed  = 10
	maxOptionsListed = 10
)

// reported is an error that the client has already been told of.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// receivePush is the one path of a push, whatever carried it: quarantine, judgement, transaction, answer.
func (f *Forge) receivePush(ctx context.Context, call *core.Call, in io.Reader, out, stderr io.Writer) error {
	commands := kept(ctx, in)
	request, err := gitwire.ReadPush(commands, out, stderr)
	if request == nil {
		return err
	}
	commands.streams = true // the pack goes to the disk
	outcome, packLost, err := takePush(ctx, call, request)
	if err != nil {
		if cause := context.Cause(ctx); cause != nil && fault.KindOf(cause) != fault.Internal {
			err = cause // such as a right that has been lost
		}
		var message strings.Builder
		command.Report(&message, withNames(ctx, call, err))
		_ = request.Finish(gitwire.Answer{Message: jailer.Mask(message.String()), Refusal: "refused by Bailey", PackLost: packLost})
		return reported{err}
	}
	call.Log.Info("push", "repo", call.Repo.Name, "actor", call.Account.Name, "id", outcome.ID, "verdict", outcome.Verdict)
	f.metrics.pushes.WithLabelValues(string(outcome.Verdict)).Inc()
	news := explainDiscarded(call, request.Updates)
	if outcome.Verdict != jailer.Promoted {
		return request.Finish(gitwire.Answer{Message: news + explainStop(call.Repo.Name, outcome), Refusal: string(outcome.Verdict) + " by the Jailer"})
	}
	return request.Finish(gitwire.Answer{Message: news + explainPromotion(call, outcome)})
}

func takePush(ctx context.Context, call *core.Call, request *gitwire.Push) (outcome places.Outcome, packLost bool, err error) {
	caller, err := call.Caller(ctx)
	if err != nil {
		return outcome, true, err
	}
	objects := call.Repo.Git.NewQuarantine()
	defer objects.Close()
	if request.Pack != nil {
		receive := objects.Receive
		if call.Repo.Places.IsImport(caller, request.Updates) {
			receive = objects.ReceiveImport
		}
		if err := receive(ctx, call.Repo.Jailer.Quota.Metered(quota.Content, request.Pack)); err != nil {
			return outcome, true, err
		}
	}
	push, err := readOptions(request.Options)
	if err != nil {
		return outcome, false, err
	}
	push.Updates, push.Objects = request.Updates, objects
	defer showProgress(request)()
	outcome, err = call.Repo.Places.Push(ctx, caller, push)
	return outcome, false, err
}

// readOptions refuses an option that it does not know, since one such as draft is meant to keep work from landing.
func readOptions(options []string) (push places.Push, err error) {
	known := map[string]*string{"title": &push.Title, "task": &push.Task}
	var unknown []string
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch field := known[strings.ToLower(name)]; {
		case field == nil:
			if len(unknown) < maxOptionsListed {
				unknown = append(unknown, fmt.Sprintf("%.64q", jailer.Mask(name)))
			}
		case strings.TrimSpace(value) == "":
			err = fault.New(fault.Invalid, "the push option %s has no value", name).Hint("write it like: git push -o %s='VALUE'", name)
		default:
			*field = value
		}
	}
	if len(unknown) > 0 {
		err = fault.New(fault.Invalid, "the push has options that Bailey does not support: %s", strings.Join(unknown, ", ")).
			Hint("use only title=TEXT and task=ID; if push.pushOption in git's configuration adds others, clear it for this clone with `git config push.pushOption ''`")
	}
	return push, err
}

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
func explainDiscarded(call *core.Call, updates []refs.Update) string {
	records, err := call.Repo.Jailer.Pushes.TakeNotices(call.Actor(), updates)
	if err != nil { // the push itself has its verdict, and the next one tells again
		call.Log.Warn("cannot tell a pusher of a discarded push", "repo", call.Repo.Name, "error", err)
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

func explainPromotion(call *core.Call, outcome places.Outcome) string {
	var out strings.Builder
	repo, at := call.Repo, call.Repo.Git.Snapshot()
	if at.TrunkTip().IsZero() && len(outcome.Places) > 0 && outcome.Places[0].State == places.Open {
		p := outcome.Places[0] // by its hash, since the pusher's branch may have another name
		fmt.Fprintf(&out, "The trunk of %[1]s, %[2]s, does not exist yet. A maintainer can start it from %[3]s with:\n    git push %[4]s/%[1]s %[5]s:refs/heads/%[2]s\n",
			repo.Name, at.Trunk(), p.Name, call.SSHURL, p.Head)
	} else if outcome.Imported {
		fmt.Fprintf(&out, "Imported into %s. Its trunk is %s.\n", repo.Name, at.Trunk())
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
	}
	return out.String()
}
