package pass_test

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

const asWorker = "serve-one-job"

// The test binary is the worker too, with a folder of its own.
func init() {
	if len(os.Args) == 4 && os.Args[1] == asWorker {
		host := &worker.Host{Executor: sandbox.Native{}, Dir: os.Args[2], Log: slog.Default(), Objects: func(string) string { return os.Args[3] }}
		host.Serve(pipes{os.Stdin, os.Stdout, func() error { return nil }})
		os.Exit(0)
	}
}

type pipes struct {
	io.Reader
	io.Writer
	close func() error
}

func (p pipes) Close() error { return p.close() }

type childWorker struct{ dir, objects string }

func (c childWorker) Connect() (io.ReadWriteCloser, error) {
	cmd := exec.Command(must(os.Executable()), asWorker, c.dir, c.objects)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	cmd.Stderr = os.Stderr
	return pipes{out, in, sync.OnceValue(func() error { return errors.Join(in.Close(), cmd.Wait()) })}, cmd.Start()
}

// withSandboxes gives runs real commands.
func withSandboxes(c *runs.Config) { c.Executor, c.Mounts = sandbox.Native{}, nil }

func (f *forge) startScript(script string) string {
	return must(f.Start(f.t.Context(), runs.Request{By: f.admin.Actor, As: f.admin.Actor, Place: "work", Command: []string{"sh", "-ec", script}})).Run.ID
}

func (f *forge) fileIn(commit object.ID, path string) string {
	node := must(object.Lookup(f.stored.Git, must(object.TreeOf(f.stored.Git, commit)), path))
	return string(must(object.ReadAs(f.stored.Git, node.ID, object.KindBlob)))
}

func TestAWorkerCanBeAnotherProcessAtTheEndOfAPipe(t *testing.T) {
	t.Parallel()
	elsewhere := t.TempDir()
	f := newForge(t, nil, withSandboxes, func(c *runs.Config) { c.Worker = childWorker{elsewhere, c.Objects("demo.git")} })
	f.runner.Begin()
	id := f.startScript(`bailey step draw -- sh -c 'echo drawn | tee file; git stash -qu'; bailey sleep 1ms; git stash pop >/dev/null`)
	if got := f.fileIn(f.expect(id, runs.Succeeded).Run.Commit, "file"); got != "drawn\n" || f.log(id) != got {
		t.Errorf("the run delivered %q, and printed %q", got, f.log(id))
	}
	theirs, ours := must(filepath.Glob(elsewhere+"/*/places/*")), must(filepath.Glob(f.dir+"/places/*"))
	if len(theirs) != 1 || len(ours) != 0 {
		t.Errorf("the worker has the workspaces %v, and the forge %v", theirs, ours)
	}
}

func TestAStepOfVersionOneIsReplayedWithItsIndexAndItsMerge(t *testing.T) {
	t.Parallel()
	f := newForge(t, nil, withSandboxes)
	id := f.startScript(`bailey sleep 1ms; git status --porcelain; git log -1 --format=%s MERGE_HEAD`)
	chain := journal.Chain{Repo: f.stored, Last: must(f.Cancel(t.Context(), f.admin, id)).Record}
	objects := f.stored.Git.NewQuarantine()
	defer objects.Close()
	old, file := chain.Next(journal.KindStep, f.admin.Actor), object.Node{Mode: object.ModeFile, ID: objects.Put(object.KindBlob, []byte("x\n"))}
	other := must(objects.PutCommit(f.admin.Signer, object.Commit{Tree: old.Files, Parents: []object.ID{old.Head}, Message: "Other\n"}))
	old.Files = must(objects.EditTree(old.Files, map[string]object.Node{"staged": file, "untracked": file}))
	old.Run.State, old.Step = runs.Queued, &journal.Step{StepKey: runs.StepKey{Kind: journal.StepSleep, Name: "sleep", Occurrence: 1}, Before: old.Run.Base, Until: old.Run.Created,
		Staged: []string{"staged"}, Merging: other}
	must(f.stored.Places.Push(t.Context(), f.admin, places.Push{Updates: []refs.Update{{Ref: refs.Heads + "main", Old: old.Head, New: other}}, Objects: objects}))
	must(0, chain.Append(t.Context(), f.admin.Signer, objects, old))
	must(0, f.Resume())
	f.runner.Begin()
	if f.expect(id, runs.Succeeded); f.log(id) != "A  staged\n?? untracked\nOther\n" {
		t.Errorf("the run printed %q", f.log(id))
	}
}
