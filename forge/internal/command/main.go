package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

// Stdio is a command's standard streams.
type Stdio struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main parses argv, calls the operation and prints its result or its error. The exit status is 0
// when done, 1 when refused or failed and 2 for wrong usage; an output with a method
// ExitStatus() int sets its own. err has already been reported, and is returned for the log.
func (t *Table[C, N]) Main(ctx context.Context, c C, argv []string, stdio Stdio) (exit int, err error) {
	if exit, err = t.execute(ctx, c, argv, stdio); err != nil {
		exit = Report(stdio.Err, err)
	}
	return exit, err
}

func (t *Table[C, N]) execute(ctx context.Context, c C, argv []string, stdio Stdio) (exit int, err error) {
	request, err := t.Parse(argv, Local{})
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
	out, err := t.Call(ctx, c, request.sig.Name, in)
	if err != nil {
		return 0, err
	}
	if status, ok := out.(interface{ ExitStatus() int }); ok {
		exit = status.ExitStatus()
	}
	if request.JSON {
		return exit, WriteJSON(stdio.Out, out)
	}
	op, _ := t.Lookup(request.sig.Name)
	buffered := bufio.NewWriterSize(stdio.Out, 32<<10) // each write is an SSH packet
	op.print(&Printer{w: buffered}, out)
	return exit, buffered.Flush()
}

// Report prints err for a user and returns the exit status that goes with it.
// An error that is not a fault can name the forge's files, so its text is left for the log.
func Report(stderr io.Writer, err error) (exit int) {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		refusal = fault.New(fault.Internal, "the forge failed while running this command").
			Hint("try again; if it fails again, ask the forge's admin to look in its log")
	}
	fmt.Fprintf(stderr, "bailey: %s\n", text.Block(refusal.Error()))
	if refusal.Kind == fault.Usage {
		return 2
	}
	return 1
}
