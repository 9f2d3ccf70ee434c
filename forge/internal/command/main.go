package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

// Stdio is a command's standard streams.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer

	// These two come only over SSH.
	Terminal *Terminal
	Signals  <-chan string // names without SIG
}

// Execute parses argv, calls the operation and prints its result. An output with a method ExitStatus() int
// sets the exit status. An error is for the caller to [Report]. Help also lists others.
func (t *Table[C, N]) Execute(ctx context.Context, c C, argv []string, stdio Stdio, others ...Topic) (exit int, err error) {
	request, err := t.Parse(argv, Local{Commands: others})
	if err != nil {
		return 0, err
	}
	if request.Help != "" {
		_, err := io.WriteString(stdio.Out, request.Help)
		return 0, err
	}
	in, err := request.input(stdio.In)
	if err != nil {
		return 0, err
	}
	if !request.JSON {
		return t.Print(context.WithValue(ctx, consoleKey{}, stdio), c, request.sig.Name, in, stdio.Out)
	}
	out, err := t.Answer(context.WithValue(ctx, linesKey{}, stdio.Out), c, request.sig.Name, in)
	if err != nil {
		return 0, err
	}
	return exitStatus(out), WriteJSON(stdio.Out, out)
}

type (
	liveKey  struct{}
	linesKey struct{}
)

// Lines is [Live] for a command line with --json, and otherwise nil. It is for an operation that
// goes on until it is stopped, and so has no result.
func Lines(ctx context.Context) io.Writer {
	w, _ := ctx.Value(linesKey{}).(io.Writer)
	return w
}

// Live is where an operation writes output as it happens, ahead of its printed result.
// It is nil when the caller wants the result alone, as with --json.
func Live(ctx context.Context) io.Writer {
	w, _ := ctx.Value(liveKey{}).(io.Writer)
	return w
}

// Print is [Table.Answer] with plain output.
func (t *Table[C, N]) Print(ctx context.Context, c C, name string, in any, w io.Writer) (exit int, err error) {
	out, err := t.Answer(context.WithValue(ctx, liveKey{}, w), c, name, in)
	if err != nil {
		return 0, err
	}
	op, _ := t.Lookup(name)
	buffered := bufio.NewWriterSize(w, 32<<10) // each write is an SSH packet
	op.print(&Printer{w: buffered}, out)
	return exitStatus(out), buffered.Flush()
}

func exitStatus(out any) int {
	if status, ok := out.(interface{ ExitStatus() int }); ok {
		return status.ExitStatus()
	}
	return 0
}

// Refusal is as much of err as a user may see.
// An error that is not a fault can name the forge's files, so its text is left for the log.
func Refusal(err error) *fault.Error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	if trouble, ok := errors.AsType[*fault.Error](disk.Explain(err)); ok {
		return trouble
	}
	return fault.New(fault.Internal, "the forge failed while running this command").
		Hint("try again; if it fails again, ask the forge's admin to look in its log")
}

// Report prints err for a user and returns the exit status that goes with it.
func Report(stderr io.Writer, err error) (exit int) {
	refusal := Refusal(err)
	fmt.Fprintf(stderr, "bailey: %s\n", text.Block(refusal.Error()))
	if refusal.Kind == fault.Usage {
		return 2
	}
	return 1
}
