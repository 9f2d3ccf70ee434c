package runs

import (
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/harness"
	"github.com/bailey-forge/bailey/runs/internal/job"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/sandbox"
)

// Log writes up to limit bytes of a run's log from an offset on, and returns the offset after them.
func (h History) Log(v View, w io.Writer, from, limit int64) (next int64, err error) {
	next = from
	copyPart := func(part io.Reader) error {
		n, err := io.Copy(w, io.LimitReader(part, limit-(next-from)))
		next += n
		return err
	}
	if v.log == nil || from < v.log.Start() {
		err = journal.ReadLog(h.repo.Git, v.Record, from, copyPart)
	}
	if v.log != nil && err == nil && next >= v.log.Start() {
		// Once the pass is over, its records have the rest.
		if err = copyPart(v.log.From(next)); errors.Is(err, os.ErrClosed) {
			err = nil
		}
	}
	return next, err
}

// Output writes what a step printed.
func (h History) Output(step Record, stdout, stderr io.Writer) error {
	return journal.Output(h.repo.Git, step.Step, stdout, stderr)
}

// Entry is a part of a harness's turn: a message, or a tool's call with its result.
type Entry struct {
	Kind   string `json:"kind"`
	Tool   string `json:"tool,omitempty"`
	Text   string `json:"text"`
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"` // the harness marked the result as an error
}

// Transcript is what was said and done in a step that is a turn, masked.
func (h History) Transcript(turn Record) ([]Entry, error) {
	stored, err := journal.ReadTranscript(h.repo.Git, turn.Step.Turn)
	return withResults(stored), err
}

// withResults puts each result with its call.
func withResults(stored []harness.Entry) (list []Entry) {
	unanswered := map[string]int{}
	for _, e := range stored {
		if e.Kind != harness.Result {
			if list = append(list, Entry{Kind: string(e.Kind), Tool: e.Tool, Text: e.Text}); e.Kind == harness.Call {
				unanswered[e.ID] = len(list) - 1
			}
		} else if at, found := unanswered[e.ID]; found {
			list[at].Result, list[at].Failed = e.Text, e.Failed
			delete(unanswered, e.ID)
		}
	}
	return list
}

// File returns up to limit bytes of a file in the workspace of a run that is executing.
func (m *Manager) File(id, path string, limit int64) ([]byte, error) {
	a, err := m.lock(id)
	if err != nil {
		return nil, err
	}
	var workspace *job.Job
	if a.pass != nil {
		workspace = a.pass.Workspace()
	}
	a.Unlock()
	var content bytes.Buffer
	if workspace == nil || workspace.Read(m.ctx, &content, path, limit) != nil {
		return nil, fault.New(fault.NotFound, "the run's workspace has no file %.300q", jailer.Mask(path)).Hint("give a file's path from the top of %s, through no link", sandbox.WorkspacePath)
	}
	return content.Bytes(), nil
}
