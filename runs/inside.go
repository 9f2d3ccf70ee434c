package runs

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/inside"
	"github.com/bailey-forge/bailey/runs/internal/pass"
	"github.com/bailey-forge/bailey/runs/internal/upload"
	"github.com/bailey-forge/bailey/sandbox"
)

// ACP is the harness whose agent is the run's command.
const ACP = harness.ACP

// Verb is a command that works only inside a run.
type Verb = pass.Verb

// Verbs lists them, for help.
func Verbs() []Verb { return pass.Verbs() }

// ArtifactVerb is `artifact add`, which works in checks too.
var ArtifactVerb = Verb{Name: "artifact add", Args: upload.Usage, Summary: "In a run or a check: keep a file that is no part of the change, and print its ID"}

// AddArtifact carries out [ArtifactVerb], given the words that follow it.
func AddArtifact(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		_, err := io.WriteString(stdout, ArtifactVerb.Help())
		return err
	}
	return upload.Run(ctx, args, stdout, stderr)
}

// Inside reports whether this process runs in the sandbox of a run.
func Inside() bool { return inside.Here() }

// Sandboxed reports whether this process is the bailey command of any sandbox, even one that may not call the forge.
func Sandboxed() bool {
	program, _ := os.Executable()
	return program == sandbox.BinaryPath
}

// Call has the forge serve a command line as the run that this process is [Inside]. stdin may be nil.
func Call(words []string, stdin io.Reader, stdout, stderr io.Writer) (exit int, err error) {
	return inside.Call(words, stdin, stdout, stderr)
}

// Drive runs the harness of the run that this process is [Inside], if the words ask for that.
func Drive(words []string, log io.Writer, brief harness.Briefer) (exit int, asked bool) {
	if !slices.Equal(words, []string{harness.Command}) || !Inside() {
		return 0, false
	}
	return harness.Drive(log, brief), true
}

// Write calls an operation that changes the forge, with JSON in and out. Within a [Session], the answer
// is recorded under the name, and a later pass gets that in place of a second call.
func Write(ctx context.Context, name string, input []byte, call func(context.Context) ([]byte, error)) ([]byte, error) {
	return pass.Write(ctx, name, input, call)
}

// WriteID is the ID for what an operation makes, if a run calls it, and else empty. A write that is
// made again, because a crash came before its record, has the same ID.
func WriteID(ctx context.Context) string { return pass.WriteID(ctx) }

// Asker gives `bailey ask` as a function, or nil unless the context is that of a harness's call within a [Session].
func Asker(ctx context.Context) func(question string) error { return pass.Asker(ctx) }
