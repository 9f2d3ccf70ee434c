package pass

import (
	"io"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

// Log is what one pass adds to its attempt's log: the sandbox's output, masked, without the
// lines that earlier passes have already printed.
type Log struct {
	output.Masker
	start   int64     // of this pass, in the attempt's log
	notices io.Writer // takes masked lines as they are
	spool   output.Spool
}

// newLog continues the log of a locked chain.
func (rec *recorder) newLog() (*Log, error) {
	last := rec.chain.Last
	l := &Log{start: last.Run.Logged, spool: output.Spool{Dir: rec.env.Scratch}}
	l.notices = output.WriterFunc(func(data []byte) (int, error) {
		if l.start+l.spool.From(0).Size()+int64(len(data)) > 2*rec.env.Jobs.Limits.Output {
			return 0, rec.outputLimit() // each pass keeps to the limit by itself, and a run can make many
		}
		defer rec.chain.Notify()
		return l.spool.Write(data)
	})
	once := &output.Once{To: l.notices}
	l.To, l.Jailer = once, rec.env.Jailer
	return l, journal.ReadLog(rec.env.Git, last, 0, once.Remember)
}

// store puts into a record what no earlier one has.
func (l *Log) store(objects *refs.Quarantine, r *journal.Record) (err error) {
	part := l.spool.From(r.Run.Logged - l.start)
	r.Log, err = journal.PutBlob(objects, part)
	r.Run.Logged += part.Size()
	return err
}

// Start is where the pass's part begins in the attempt's log.
func (l *Log) Start() int64 { return l.start }

// From reads the attempt's log from an offset in the pass's part. Once the pass is closed, it may fail with [os.ErrClosed].
func (l *Log) From(offset int64) io.Reader { return l.spool.From(offset - l.start) }
