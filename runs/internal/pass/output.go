package pass

import (
	"errors"
	"io"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

// stepOutput masks what a step prints, and both keeps it and hands it to the script.
type stepOutput struct {
	stdout, stderr output.Masker
	kept           [2]output.Spool
}

func (rec *recorder) newStepOutput(c call) *stepOutput {
	out := &stepOutput{}
	for i, masker := range []*output.Masker{&out.stdout, &out.stderr} {
		out.kept[i].Dir, masker.Jailer = rec.env.Scratch, rec.env.Jailer
		both := io.MultiWriter(&out.kept[i], []io.Writer{c.stdout, c.stderr}[i])
		masker.To = output.WriterFunc(func(data []byte) (int, error) {
			if out.kept[0].From(0).Size()+out.kept[1].From(0).Size()+int64(len(data)) > rec.env.Jobs.Limits.Output {
				return 0, rec.outputLimit()
			}
			return both.Write(data)
		})
	}
	return out
}

func (o *stepOutput) flush() error { return errors.Join(o.stdout.Flush(), o.stderr.Flush()) }

func (o *stepOutput) store(objects *refs.Quarantine, step *journal.Step) (err error) {
	if o == nil {
		return nil
	}
	if step.Stdout, err = journal.PutBlob(objects, o.kept[0].From(0)); err == nil {
		step.Stderr, err = journal.PutBlob(objects, o.kept[1].From(0))
	}
	return err
}

func (o *stepOutput) close() {
	o.kept[0].Close()
	o.kept[1].Close()
}
