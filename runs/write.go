package runs

import (
	"bytes"
	"context"
	"encoding/base32"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

const maxWriteInput = 64 << 20

// write serves an operation that changes the forge, once: a later pass gets its recorded answer.
func (p *pass) write(ctx context.Context, c call, operation string, words []string, stdin io.Reader) (exit int, err error) {
	input, err := io.ReadAll(io.LimitReader(stdin, maxWriteInput+1))
	if err != nil {
		return 0, err
	}
	if len(input) > maxWriteInput {
		return 0, fault.New(fault.Limit, "standard input is larger than %d MiB", maxWriteInput>>20).Hint("send less at a time")
	}
	// The words stay out of the record, so that erasing what was written leaves no copy here.
	step := &Step{StepKey: StepKey{Kind: StepWrite, Name: operation}, Digest: digest(digest(words...), string(input)), Started: time.Now().UTC()}
	recorded, id := p.earlierWrite(step)
	if recorded != nil {
		return recorded.ExitCode, p.Output(recorded, c.stdout, c.stderr)
	}
	// From here on a command that is killed must not part the write from its record.
	ctx = context.WithValue(context.WithoutCancel(ctx), writeIDKey{}, id)
	out := p.newStepOutput(call{stdout: io.Discard, stderr: io.Discard})
	defer out.close()
	step.ExitCode = p.session.Serve(ctx, words, bytes.NewReader(input), &out.stdout, &out.stderr)
	if err := out.flush(); err != nil {
		return 0, err
	}
	if _, err := p.recordStep(ctx, step, nil, out); err != nil {
		return 0, err
	}
	return step.ExitCode, p.Output(step, c.stdout, c.stderr)
}

// earlierWrite gives a write its key, and returns the recorded one that it repeats, or else its [WriteID].
//
// While a pass only retraces its attempt, a write is the same even if its words differ, as with a date in
// them. After that, other words may well mean another write: a retry can have better news than its first attempt.
func (p *pass) earlierWrite(step *Step) (recorded *Step, id string) {
	p.a.mu.Lock()
	defer p.a.mu.Unlock()
	if p.doing.Name != "" {
		step.Within = p.doing.String()
	}
	step.StepKey = p.count(step.StepKey)
	r, known := p.journal.step(step.StepKey)
	retracing := !p.advanced && r.Run.ID == p.run.ID && r.Run.Attempt == p.run.Attempt
	if known && (retracing || r.Step.Digest == step.Digest) {
		return r.Step, ""
	}
	parts := []string{p.run.ID, strconv.Itoa(p.run.Attempt), step.StepKey.String(), step.Within, r.ID.String()}
	if step.Within != "" {
		parts = append(parts, step.Digest)
	}
	const length = 12 // as of any other ID
	return nil, strings.ToLower(base32.StdEncoding.EncodeToString(sum(parts...))[:length])
}

type writeIDKey struct{}

// WriteID is the ID for what an operation makes, if a run calls it, and else empty. A write that is
// made again, because a crash came before its record, has the same ID.
func WriteID(ctx context.Context) string {
	id, _ := ctx.Value(writeIDKey{}).(string)
	return id
}
