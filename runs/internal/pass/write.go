package pass

import (
	"bytes"
	"context"
	"encoding/base32"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/journal"
)

const (
	maxWriteInput = 64 << 20
	// Input is kept in memory, so only a few calls at once may have much of it.
	largeWriteInput, maxLargeWrites = 1 << 20, 2
)

// serveWrite serves a command that changes the forge.
func (p *Pass) serveWrite(ctx context.Context, c call, operation string, words []string, stdin io.Reader) (exit int, err error) {
	var input bytes.Buffer
	_, err = input.ReadFrom(io.LimitReader(stdin, largeWriteInput))
	if input.Len() == largeWriteInput {
		select {
		case p.largeWrites <- struct{}{}:
			defer func() { <-p.largeWrites }()
		case <-ctx.Done():
			return 0, errHungUp
		}
		_, err = input.ReadFrom(io.LimitReader(stdin, maxWriteInput+1-largeWriteInput))
	}
	if err != nil {
		return 0, err
	}
	if input.Len() > maxWriteInput {
		return 0, fault.New(fault.Limit, "standard input is larger than %d MiB", maxWriteInput>>20).Hint("send less at a time")
	}
	step, err := p.write(ctx, operation, digest(digest(words...), digestOf(input.Bytes())), func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		return p.forge(ctx, words, &input, stdout, stderr), nil
	})
	if err != nil {
		return 0, err
	}
	return step.ExitCode, journal.Output(p.env.Git, step, c.stdout, c.stderr)
}

type passKey struct{}

// Write is serveWrite for an operation that takes and gives JSON, in a session that a run holds.
// For any other context it only makes the call.
func Write(ctx context.Context, operation string, input []byte, call func(context.Context) ([]byte, error)) ([]byte, error) {
	p, inRun := ctx.Value(passKey{}).(*Pass)
	if !inRun {
		return call(ctx)
	}
	step, err := p.write(ctx, operation, digestOf(input), func(ctx context.Context, stdout, stderr io.Writer) (int, error) {
		answer, err := call(ctx)
		if err == nil {
			if _, err = stdout.Write(answer); err != nil {
				p.stop(err) // as when its record fails
			}
			return 0, err
		}
		if refusal, refused := errors.AsType[*fault.Error](err); refused {
			return 1, json.NewEncoder(stderr).Encode(storedRefusal{refusal.Kind.Name(), refusal.Cause, refusal.Next})
		}
		return 0, err
	})
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	if err := journal.Output(p.env.Git, step, &stdout, &stderr); err != nil || step.ExitCode == 0 {
		return stdout.Bytes(), err
	}
	var refusal storedRefusal
	if err := json.Unmarshal(stderr.Bytes(), &refusal); err != nil {
		return nil, err
	}
	return nil, &fault.Error{Kind: fault.KindNamed(refusal.Kind), Cause: refusal.Message, Next: refusal.Hint}
}

// storedRefusal is the standard error of a [Write] that was refused.
type storedRefusal struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// write carries out an operation once: a later pass gets its recorded answer. Only a digest of the
// request goes into the record, so that erasing what was written leaves no copy of that here.
func (p *Pass) write(ctx context.Context, operation, request string, do func(ctx context.Context, stdout, stderr io.Writer) (exit int, err error)) (*journal.Step, error) {
	step := &journal.Step{StepKey: journal.StepKey{Kind: journal.StepWrite, Name: operation}, Digest: request, Started: time.Now().UTC()}
	recorded, id, err := p.earlierWrite(step)
	if err != nil {
		p.stop(err)
	}
	if recorded != nil || err != nil {
		return recorded, err
	}
	defer func() {
		p.chain.Lock()
		defer p.chain.Unlock()
		delete(p.writing, step.StepKey)
	}()
	// From here on a command that is killed must not part the write from its record.
	ctx = context.WithValue(context.WithoutCancel(ctx), writeIDKey{}, id)
	out := p.newStepOutput(call{stdout: io.Discard, stderr: io.Discard})
	defer out.close()
	exit, err := do(ctx, &out.stdout, &out.stderr)
	if err != nil {
		return nil, err
	}
	if step.ExitCode, err = exit, out.flush(); err == nil {
		_, err = p.files.recordStep(ctx, step, nil, out)
	}
	if err != nil {
		p.stop(err) // a run must not go on from a write that has no record
	}
	return step, err
}

// earlierWrite gives a write its key, and returns the recorded one that it repeats, or else its [WriteID].
//
// While a pass only retraces its attempt, a write is the same even if its words differ, as with a date in
// them. After that, other words may well mean another write: a retry can have better news than its first attempt.
func (p *Pass) earlierWrite(step *journal.Step) (recorded *journal.Step, id string, err error) {
	p.chain.Lock()
	defer p.chain.Unlock()
	if p.doing.Name != "" {
		step.Within = p.doing.String()
	}
	step.StepKey = p.count(step.StepKey)
	r, known := p.chain.Replay.Step(step.StepKey)
	retracing := !p.advanced && r.Run.ID == p.run.ID && r.Run.Attempt == p.run.Attempt
	if known && (retracing || r.Step.Digest == step.Digest) {
		return r.Step, "", nil
	}
	if err := p.roomFor(step.StepKey); err != nil {
		return nil, "", err
	}
	p.writing[step.StepKey] = true
	parts := []string{p.run.ID, strconv.Itoa(p.run.Attempt), step.StepKey.String(), step.Within, r.ID.String()}
	if step.Within != "" {
		parts = append(parts, step.Digest)
	}
	const length = 12 // as of any other ID
	return nil, strings.ToLower(base32.StdEncoding.EncodeToString(sum(parts...))[:length]), nil
}

type writeIDKey struct{}

// WriteID is the ID for what an operation makes, if a run calls it, and else empty. A write that is
// made again, because a crash came before its record, has the same ID.
func WriteID(ctx context.Context) string {
	id, _ := ctx.Value(writeIDKey{}).(string)
	return id
}
