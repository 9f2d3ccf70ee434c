// Package script runs a JavaScript program against the operations.
//
// The interpreter cannot bound its own memory, so it runs in a sandbox, in this same binary started
// again. It holds no credential: each call comes out as a line of JSON, and is made by the server.
package script

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/sandbox"
)

// Limits of one program.
const (
	MaxCode   = 256 << 10
	MaxCalls  = 1000
	MaxResult = 256 << 10
	MaxMemory = 256 << 20

	maxSent  = 16 << 20 // the inputs of all its calls
	maxStack = 5000
)

// Program is what to run.
type Program struct {
	Code    string            `json:"code"`
	Methods map[string]string `json:"methods"` // operations, by their paths under the object bailey
}

// Caller runs one operation, with JSON in and out.
type Caller func(ctx context.Context, operation string, input []byte) (output []byte, err error)

// request is a line from the interpreter: a call, or else its result or failure.
type request struct {
	Operation string          `json:"operation,omitempty"`
	Value     json.RawMessage `json:"value,omitempty"` // the call's input, or the program's result
	Failure   string          `json:"failure,omitempty"`
}

type reply struct {
	Output  json.RawMessage  `json:"output,omitempty"`
	Problem *command.Problem `json:"problem,omitempty"`
}

// Run returns the program's result as JSON, which is empty if it returned nothing.
// The time limit includes the time that its calls take.
func Run(ctx context.Context, executor sandbox.Executor, program Program, limit time.Duration, call Caller) ([]byte, error) {
	if len(program.Code) > MaxCode {
		return nil, fault.New(fault.Limit, "the program is longer than the limit of %d KiB", MaxCode>>10).Hint("split the work into several")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fault.New(fault.Limit, "the program hit the time limit of %v", limit).
		Hint("look for a loop that never ends, do less at once, or give a longer timeout"))
	defer cancel()
	stdin, replies := io.Pipe()
	requests, stdout := io.Pipe()
	defer replies.Close()
	process, err := executor.Start(ctx, sandbox.Spec{
		Command: []string{sandbox.BinaryPath, interpreterArg}, Env: []string{"GOMAXPROCS=1"}, Stdin: stdin, Stdout: stdout,
		Limits: sandbox.Limits{Memory: MaxMemory, Processes: 64, Temp: 1 << 20, Output: maxSent},
	})
	if err != nil {
		return nil, err
	}
	var ending sandbox.Result
	ended := make(chan error)
	go func() {
		var err error
		ending, err = process.Wait()
		stdin.Close()
		stdout.Close()
		ended <- err
	}()
	c := conversation{in: json.NewDecoder(requests), out: json.NewEncoder(replies)}
	result, err := c.serve(ctx, program, call)
	if !errors.Is(err, errCutOff) {
		cancel()
	}
	requests.Close()
	switch waitErr := <-ended; {
	case !errors.Is(err, errCutOff):
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case waitErr != nil:
		err = waitErr
	default:
		err = explain(ending)
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && c.done > 0 {
		err = refusal.WithCause("%s\nBefore that, %d of its calls succeeded. They are not undone.", refusal.Cause, c.done)
	}
	return result, err
}

var errCutOff = errors.New("the interpreter ended without a result")

func explain(ending sandbox.Result) error {
	switch ending.Limit {
	case sandbox.LimitMemory:
		return fault.New(fault.Limit, "the program hit the memory limit of %d MiB", MaxMemory>>20).Hint("read lists a page at a time, and keep only what you need")
	case sandbox.LimitOutput:
		return fault.New(fault.Limit, "the program's calls hit the limit of %d MiB of input", maxSent>>20).Hint("split the work into several programs")
	}
	return fault.New(fault.Invalid, "the program crashed the interpreter, with status %d", ending.ExitCode).Hint("look for a value that is huge or deeply nested")
}

type conversation struct {
	in   *json.Decoder
	out  *json.Encoder
	done int // calls that succeeded
}

func (c *conversation) serve(ctx context.Context, program Program, call Caller) ([]byte, error) {
	var next any = program
	for calls := 0; ; calls++ {
		var r request
		switch {
		case c.out.Encode(next) != nil || c.in.Decode(&r) != nil || ctx.Err() != nil:
			return nil, errCutOff
		case r.Failure != "":
			return nil, fault.New(fault.Invalid, "the program failed: %.4000s", r.Failure).Hint("the search tool shows each function's input and output")
		case r.Operation == "" && len(r.Value) > MaxResult:
			return nil, fault.New(fault.Limit, "the result is larger than the limit of %d KiB", MaxResult>>10).Hint("filter or sum it up in the program, and return less")
		case r.Operation == "":
			return r.Value, nil
		case calls == MaxCalls:
			return nil, fault.New(fault.Limit, "the program hit the limit of %d calls", MaxCalls).Hint("split the work into several programs")
		}
		if output, err := call(ctx, r.Operation, r.Value); err != nil {
			next = reply{Problem: new(command.ProblemOf(err))}
		} else {
			next = reply{Output: bytes.TrimSpace(output)}
			c.done++
		}
	}
}
