package runs

import (
	"cmp"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/sandbox"
)

// maxCheckOutput is how much of the end of a check's output is kept.
const maxCheckOutput = 64 << 10

// Check implements [places.Checker]. A repository's checks share the slots with runs, as one more actor.
func (b *Book) Check(ctx context.Context, request places.CheckRequest) (places.CheckResult, error) {
	if err := b.runner.probe(ctx); err != nil {
		return places.CheckResult{}, err
	}
	release, err := b.runner.acquire(ctx, "checks of "+b.repo.Name)
	if err != nil {
		return places.CheckResult{}, err
	}
	defer release()
	var tail []byte
	masker := &output.Masker{To: writerFunc(func(p []byte) (int, error) {
		tail = append(tail, p...)
		tail = tail[max(len(tail)-maxCheckOutput, 0):]
		return len(p), nil
	})}
	j, err := b.newJob(request.At, request.Objects, masker)
	if err != nil {
		return places.CheckResult{}, err
	}
	result, err := j.check(ctx, request)
	if err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Internal {
		result, err = sandbox.Result{ExitCode: 1, Message: err.Error()}, nil // the code is at fault, as when its set-up fails
	}
	err = cmp.Or(err, masker.Flush())
	return places.CheckResult{ExitCode: result.ExitCode, Stopped: result.Message, Output: strings.ToValidUTF8(string(tail), "\uFFFD")}, err
}

func (j *job) check(ctx context.Context, request places.CheckRequest) (result sandbox.Result, err error) {
	s := newSite(j.path(scratchDir, refs.NewID()))
	defer j.remove(s.dir)
	c := checkout{head: request.Commit, branch: j.at.Trunk(), user: j.repo.Git.Forge().Name}
	trunk, trunkErr := object.TreeOf(j.objects, j.at.TrunkTip())
	if c.Files, err = object.TreeOf(j.objects, c.head); cmp.Or(err, trunkErr) != nil {
		return result, cmp.Or(err, trunkErr)
	}
	if c.setup, err = j.setupOf(trunk, c.Files); err != nil {
		return result, err
	}
	if err := j.prepare(ctx, s, c); err != nil {
		return result, err
	}
	spec := j.spec(s, "sh", "-c", request.Run)
	spec.Limits.Time = cmp.Or(request.Timeout, spec.Limits.Time)
	return sandbox.Run(ctx, j.runner.config.Executor, spec)
}
