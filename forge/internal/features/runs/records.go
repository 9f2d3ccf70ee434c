package runs

import (
	"cmp"
	"context"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/forge/internal/view"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

const maxRunFile = 64 << 20

func (svc *handlers) runRecordOps() []ops.Op {
	return []ops.Op{
		ops.Handle(api.RunListOp, svc.runList, printRuns),
		ops.Handle(api.RunShowOp, svc.runShow, printRun),
		ops.Handle(api.RunLogsOp, svc.runLogs, func(w *command.Printer, log api.RunLog) {
			if log.Reason != "" {
				w.Block("bailey: " + log.Reason)
			}
		}),
		ops.Handle(api.RunOutputOp, svc.runOutput, func(w *command.Printer, out api.RunOutput) { w.Raw(text.Block(out.Stdout + out.Stderr)) }),
		ops.Handle(api.RunDiffOp, svc.runDiff, view.PrintPatch),
		ops.Handle(api.RunFilesOp, svc.runFiles, nil),
		ops.Handle(api.RunFileOp, svc.runFile, func(w *command.Printer, file api.RunContent) { w.Raw(file.Content) }),
	}
}

func (svc *handlers) runShow(_ context.Context, c *host.Call, in api.RunShow) (api.Run, error) {
	v, err := svc.Of(c.Repo).Get(in.ID)
	if err != nil || in.Brief {
		return svc.runOf(c.Repo, v, nil), err
	}
	return svc.detailOf(c.Repo, v)
}

func (svc *handlers) detailOf(repo *host.Repo, v runs.View) (api.Run, error) {
	timeline, err := svc.Of(repo).History().Timeline(v, 0)
	run := svc.runOf(repo, v, timeline.Moments)
	run.Timeline = ops.Each(timeline.Moments, stepOf)
	run.UnreadEvents = ops.Each(timeline.Unread, func(r runs.Record) api.RunEvent {
		return api.RunEvent{Name: r.Event.Name, Actor: r.By.Name, Time: r.Time}
	})
	return run, err
}

func (svc *handlers) runOf(repo *host.Repo, v runs.View, steps []runs.Moment) api.Run {
	run := view.Run(repo, svc.Of(repo).Overview, v)
	run.Steps = slices.DeleteFunc(ops.Each(steps, stepOf), func(s api.RunStep) bool { return s.Kind != string(runs.StepCommand) || s.Commit == "" })
	return run
}

func stepOf(m runs.Moment) api.RunStep {
	s := m.Step
	out := api.RunStep{Kind: string(s.Kind), Name: s.Name, State: string(m.State), Occurrence: s.Occurrence, Command: s.Command, ExitCode: s.ExitCode,
		Commit: view.Hash(m.ID), Changed: s.Changed, Tries: s.Tries, Pending: s.Pending, Started: s.Started, Ended: m.Time, Until: s.Until}
	if m.State == runs.StepCutOff {
		out.ExitCode, out.Pending = -1, false
	}
	return out
}

func (svc *handlers) runLogs(ctx context.Context, c *host.Call, in api.RunLogs) (api.RunLog, error) {
	manager := svc.Of(c.Repo)
	var kept strings.Builder
	w := cmp.Or(view.LiveText(ctx), io.Writer(&kept))
	v, err := manager.Get(in.ID)
	if err == nil && in.Attempt != 0 {
		v, err = manager.History().Attempt(v, in.Attempt)
	}
	var next int64
	switch {
	case err != nil:
	case in.Follow && !v.Run.State.Finished():
		if err = notItself(c, in.ID); err == nil {
			v, err = awaitEnd(ctx, manager, in.ID, w, int64(in.From))
			next = v.Run.Logged
		}
	default:
		next, err = manager.History().Log(v, w, int64(in.From), cmp.Or(int64(in.Max), math.MaxInt64))
	}
	log := api.RunLog{Text: kept.String(), Next: int(next), Done: v.Run.State.Finished() && next >= v.Run.Logged}
	if log.Done {
		log.Reason = v.Run.Reason.For(c.Repo.Name)
	}
	return log, err
}

func (svc *handlers) findStep(repo *host.Repo, id, name string) (runs.Record, error) {
	v, err := svc.Of(repo).Get(id)
	if err != nil || name == "" {
		return v.Record, err
	}
	return svc.Of(repo).History().Step(v, name)
}

func (svc *handlers) runOutput(_ context.Context, c *host.Call, in api.InStep) (api.RunOutput, error) {
	var stdout, stderr strings.Builder
	r, err := svc.findStep(c.Repo, in.ID, in.Step)
	if err == nil {
		err = svc.Of(c.Repo).History().Output(r, &stdout, &stderr)
	}
	return api.RunOutput{Stdout: stdout.String(), Stderr: stderr.String()}, err
}

// span gives the trees before and after a run, or one of its steps.
func (svc *handlers) span(repo *host.Repo, in api.RunFiles) (before, after object.ID, err error) {
	r, err := svc.findStep(repo, in.ID, in.Step)
	if err != nil {
		return before, after, err
	}
	from := r.Run.Base
	if in.Step != "" {
		from = cmp.Or(r.Step.Before, r.ID)
	}
	before, err = object.TreeOf(repo.Git, from)
	return before, r.Files, err
}

func (svc *handlers) runDiff(ctx context.Context, c *host.Call, in api.RunFiles) (api.Patch, error) {
	before, after, err := svc.span(c.Repo, in)
	if err != nil {
		return api.Patch{}, err
	}
	patch := view.PatchBuffer{Limit: view.MaxPatchSize}
	return patch.Whole(c.Repo.Git.Patch(ctx, &patch, before, after, refs.PatchToApply))
}

func (svc *handlers) runFiles(ctx context.Context, c *host.Call, in api.RunFiles) ([]api.RunChange, error) {
	before, after, err := svc.span(c.Repo, in)
	if err != nil {
		return nil, err
	}
	changes, err := (&object.Differ{Source: c.Repo.Git}).Changes(ctx, after, before)
	return ops.Each(changes, func(change object.Change) api.RunChange {
		what := "modified"
		if !change.To.Exists() {
			what = "deleted"
		} else if !change.From[0].Exists() {
			what = "added"
		}
		return api.RunChange{Path: change.Path, Change: what}
	}), err
}

func (svc *handlers) runFile(_ context.Context, c *host.Call, in api.RunFile) (api.RunContent, error) {
	r, err := svc.findStep(c.Repo, in.ID, in.Step)
	if err != nil {
		return api.RunContent{}, err
	}
	node, err := object.Lookup(c.Repo.Git, r.Files, strings.TrimPrefix(in.Path, "./"))
	if err != nil {
		return api.RunContent{}, err
	}
	if !node.HasBlob() {
		return api.RunContent{}, fault.New(fault.NotFound, "the run's record has no file %.300q", jailer.Mask(in.Path)).
			Hint("`run files %s %s` lists those that it changed", c.Repo.Name, in.ID)
	}
	if _, size, _ := c.Repo.Git.Stat(node.ID); size > maxRunFile {
		return api.RunContent{}, fault.New(fault.Limit, "the file is past the limit of %d MiB", maxRunFile>>20).Hint("git fetch origin %s", runs.RefPrefix+in.ID)
	}
	content, err := object.ReadAs(c.Repo.Git, node.ID, object.KindBlob)
	return api.RunContent{Content: string(content), Binary: object.IsBinary(content)}, err
}

func commandCell(words []string) string {
	const most = 60
	line := []rune(strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	if len(line) > most {
		line = append(line[:most-1], '…')
	}
	return string(line)
}

func printRun(w *command.Printer, r api.Run) {
	w.Fields("id", r.ID, "title", view.NoteIf(r.Title != r.Place, r.Title), "place", r.Place, "actor", r.Actor, "command", command.Quote(r.Command), "state", r.State, "activity", r.Activity, "exit code", r.ExitCode,
		"node", r.Node, "doing", r.Doing, "waiting for", r.WaitingFor, "wakes at", r.WakesAt, "fork of", r.ForkOf, "commit", r.Commit, "push", r.Push, "record", r.Record,
		"prompt", commandCell([]string{r.Prompt}), "model", r.Model, "tokens", describeTokens(r.Usage.Tokens, r.Budget), "cost", view.DescribeCost(r.Usage.Tokens))
	printQuestion(w, r)
	if len(r.Timeline) > 0 {
		w.Line("")
		view.Table("KIND NAME STATE EXIT COMMIT COMMAND", func(s api.RunStep) []string {
			exit := strconv.Itoa(s.ExitCode)
			if s.Pending || s.State == string(runs.StepCutOff) {
				exit = ""
			}
			return []string{s.Kind, s.Name, s.State, exit, view.Short(s.Commit), commandCell(s.Command)}
		})(w, r.Timeline)
	}
	if len(r.UnreadEvents) > 0 {
		w.Line("\nEvents that it has not taken:")
		view.Table("EVENT ACTOR TIME", func(e api.RunEvent) []string { return []string{e.Name, e.Actor, view.Time(e.Time)} })(w, r.UnreadEvents)
	}
	if len(r.Images) > 0 {
		w.Line("")
		view.Table("IMAGE DIGEST", func(i api.Image) []string { return []string{i.Name, i.Digest} })(w, r.Images)
	}
	if len(r.Network) > 0 {
		w.Line("")
		view.Table("HOST OUTCOME REQUESTS", func(v api.RunVisit) []string { return []string{v.Host, v.Outcome, strconv.Itoa(v.Count)} })(w, r.Network)
	}
	if r.Reason != "" {
		w.Block("\n" + r.Reason)
	}
}
