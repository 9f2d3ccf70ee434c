package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/checks"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/slots"
	"github.com/bailey-forge/bailey/sandbox"
)

// maxCheckOutput is how much of the end of a check's output is kept.
const maxCheckOutput = 64 << 10

// CheckSlots implements [checks.Slots].
func (m *Manager) CheckSlots() int { return m.runner.slots.Size() }

// AcquireCheck implements [checks.Slots]. Checks share the slots with runs, and each repository's queue is one actor.
func (m *Manager) AcquireCheck(ctx context.Context, id, owner string, queued bool) (held context.Context, release func(), err error) {
	want := cluster.Want{Repo: m.repo.Jobs.RepoID, Job: m.repo.Jobs.RepoID + id}
	if queued {
		return m.runner.acquire(ctx, slots.Queue, m.repo.Name, want)
	}
	return m.runner.acquire(ctx, slots.Check, owner, want)
}

// PinImages implements [checks.Images].
func (m *Manager) PinImages(ctx context.Context, at *refs.Snapshot) ([]places.Image, error) {
	rules, err := m.repo.Jailer.Policy(at)
	if err != nil {
		return nil, err
	}
	images, err := m.repo.Jobs.ResolveImages(ctx, rules.Environment, nil)
	return images.Pins(), err
}

// Check implements [checks.Checker].
func (m *Manager) Check(ctx context.Context, request checks.Request) (checks.Outcome, error) {
	if err := m.runner.probe(ctx); err != nil {
		return checks.Outcome{}, err
	}
	var tail []byte
	masker := &output.Masker{Jailer: m.repo.Jailer, To: output.WriterFunc(func(p []byte) (int, error) {
		tail = append(tail, p...)
		tail = tail[max(len(tail)-maxCheckOutput, 0):]
		return request.Log.Write(p)
	})}
	j, err := m.repo.Jobs.New(request.At, request.Objects, masker, nil)
	if err != nil {
		return checks.Outcome{}, err
	}
	defer j.Close(true)
	j.Pins, j.Purpose = request.Images, job.Purpose{Name: "the check " + request.Name, Uses: []secret.Use{secret.Checks}, Places: request.Places}
	result, err := j.Check(ctx, artifact.Source{Check: request.Name, Execution: request.LogID}, request.Commit, request.Target, request.Run, request.Timeout)
	if err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Internal && !errors.As(err, new(image.Error)) && !errors.As(err, new(job.SecretsError)) {
		result, err = sandbox.Result{ExitCode: 1, Message: err.Error()}, nil // the code is at fault, as when its set-up fails
	}
	if j.Withheld != "" && result.ExitCode != 0 {
		result.Message = j.Withheld + "; " + cmp.Or(result.Message, fmt.Sprint("exit status ", result.ExitCode))
	}
	err = errors.Join(err, masker.Flush())
	return checks.Outcome{ExitCode: result.ExitCode, Stopped: result.Message, Output: strings.ToValidUTF8(string(tail), "\uFFFD")}, err
}
