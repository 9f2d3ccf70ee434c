package checks

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places"
)

// Output is how one check of a Place stands, and how much of its output has been read.
type Output struct {
	Report
	Next int64 // the offset of the first byte that was not written
	Size int64
}

// Outputs reads what the checks of a [Runner] print.
type Outputs struct{ runner *Runner }

// Outputs has no effects.
func (r *Runner) Outputs() Outputs { return Outputs{r} }

// Read writes up to limit bytes of a check's output so far, from an offset.
func (o Outputs) Read(w io.Writer, place, check string, from, limit int64) (Output, error) {
	_, report, err := o.findReport(place, check)
	if err != nil {
		return Output{}, err
	}
	return o.copyOutput(w, report, from, limit)
}

// Follow writes a check's output as it comes, until the check ends. If the check starts again, so does its output.
func (o Outputs) Follow(ctx context.Context, w io.Writer, place, check string, from int64) (out Output, err error) {
	for out.Next = from; ; {
		changed, at := o.runner.changes(), o.runner.store.Repo.Snapshot()
		expected := o.runner.examinedSeq() < at.Seq() && !at.Follows() && o.runner.store.Repo.Writable() == nil
		p, report, err := o.findReport(place, check)
		if err != nil {
			return out, err
		}
		if report.Log != "" || report.State.Ended() {
			if out.Log != "" && out.Log != report.Log {
				out.Next = 0
			}
			if out, err = o.copyOutput(w, report, out.Next, math.MaxInt64); err != nil {
				return out, err
			}
		}
		if report.State.Ended() || (report.State == Pending && !expected && p.Queued == nil && !o.runner.hasJob(p)) {
			out.Report = report
			return out, nil
		}
		select {
		case <-changed:
		case <-at.Superseded():
		case <-ctx.Done():
			return out, context.Cause(ctx)
		}
	}
}

func (o Outputs) findReport(place, check string) (places.Place, Report, error) {
	p, err := o.runner.store.Find(place)
	if err != nil {
		return p, Report{}, err
	}
	h, err := o.runner.store.History(p)
	if err != nil {
		return p, Report{}, err
	}
	reports := o.runner.Reports(o.runner.store.Policy(), p, h.Results, p.Checked.Tree)
	i := slices.IndexFunc(reports, func(report Report) bool { return strings.EqualFold(report.Name, check) })
	if i < 0 {
		return p, Report{}, fault.New(fault.NotFound, "%s has no check named %.100q", p.Name, jailer.Mask(check)).Hint("`place show {repo} %s` lists its checks", p.Name)
	}
	return p, reports[i], nil
}

func (o Outputs) copyOutput(w io.Writer, report Report, from, limit int64) (Output, error) {
	out := Output{Report: report}
	var source io.ReadSeeker
	switch file, err := o.runner.logs.open(report.Log); {
	case errors.Is(err, fs.ErrNotExist):
		source = strings.NewReader(report.Output) // which says so if it is only the end
	case err != nil:
		return out, err
	default:
		defer file.Close()
		source = file
	}
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return out, err
	}
	start, err := source.Seek(min(from, size), io.SeekStart)
	if err != nil {
		return out, err
	}
	n, err := io.CopyN(w, source, min(limit, size-start))
	out.Next, out.Size = start+n, size
	return out, err
}
