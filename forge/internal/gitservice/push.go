// Package gitservice is the part of git's services that SSH and HTTP share: what each needs, and the path of a push.
package gitservice

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/admission"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/dispatch"
	"github.com/bailey-forge/bailey/forge/internal/gitwire"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/metrics"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/places"
)

const maxOptionsListed = 10

// Permissions lists the services that the forge has, with what each needs.
var Permissions = map[string]access.Permission{gitwire.UploadPack: access.Read, gitwire.ReceivePack: access.Write}

// Receiver takes pushes.
type Receiver struct {
	Calls   *dispatch.Dispatcher
	Metrics *metrics.Metrics
	SSHURL  string
	Log     *slog.Logger
}

// Reported is an error that the client has already been told of.
type Reported struct{ error }

func (r Reported) Unwrap() error { return r.error }

// Receive is the one path of a push, whatever carried it: quarantine, judgement, transaction, answer.
func (s Receiver) Receive(ctx context.Context, call *host.Call, in io.Reader, out, stderr io.Writer) error {
	commands := admission.InMemory(ctx, in)
	request, err := gitwire.ReadPush(commands, out, stderr)
	if request == nil {
		return err
	}
	commands.StopCounting() // the pack goes to the disk
	outcome, packLost, err := takePush(ctx, call, request)
	if err != nil {
		if cause := context.Cause(ctx); cause != nil && fault.KindOf(cause) != fault.Internal {
			err = cause // such as a right that has been lost
		}
		var message strings.Builder
		command.Report(&message, s.Calls.FillHints(call, err))
		_ = request.Finish(gitwire.Answer{Message: jailer.Mask(message.String()), Refusal: "refused by Bailey", PackLost: packLost})
		return Reported{err}
	}
	s.Log.Info("push", "repo", call.Repo.Name, "actor", call.Account.Name, "id", outcome.ID, "verdict", outcome.Verdict)
	s.Metrics.CountPush(string(outcome.Verdict))
	news := s.explainDiscarded(call, request.Updates)
	if outcome.Verdict != jailer.Promoted {
		return request.Finish(gitwire.Answer{Message: news + explainStop(call.Repo.Name, outcome), Refusal: string(outcome.Verdict) + " by the Jailer"})
	}
	return request.Finish(gitwire.Answer{Message: news + s.explainPromotion(call, outcome)})
}

func takePush(ctx context.Context, call *host.Call, request *gitwire.Push) (outcome places.Outcome, packLost bool, err error) {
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

// readOptions refuses an option that it does not know, since it may be meant to keep work from landing.
func readOptions(options []string) (push places.Push, err error) {
	known := map[string]*string{"title": &push.Title, "task": &push.Task, "target": &push.Target, "description": &push.Description}
	var unknown []string
	for _, option := range options {
		name, value, hasValue := strings.Cut(option, "=")
		key := strings.ToLower(name)
		switch field := known[key]; {
		case key == "draft" || key == "ready":
			draft := key == "draft"
			if hasValue || (push.Draft != nil && *push.Draft != draft) {
				err = fault.New(fault.Invalid, "the push options draft and ready take no value, and exclude each other").Hint("give either -o draft or -o ready")
			}
			push.Draft = &draft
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
			Hint("use only title=TEXT, description=TEXT, task=ID, target=BRANCH, draft and ready; if push.pushOption in git's configuration adds others, clear it for this clone with `git config push.pushOption ''`")
	}
	return push, err
}
