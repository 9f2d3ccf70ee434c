package runs

import (
	"io"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

// transcript is what one pass adds to its attempt's log: the sandbox's output, masked, without the
// lines that earlier passes have already printed.
type transcript struct {
	output.Masker
	start int64     // of this pass, in the attempt's log
	news  io.Writer // takes masked lines as they are
	spool output.Spool
}

// newTranscript continues the log that a record ends. grown is called after each addition.
func (b *Book) newTranscript(last Record, grown func()) (*transcript, error) {
	t := &transcript{start: last.Run.Logged, spool: output.Spool{Dir: b.path(scratchDir)}}
	t.news = writerFunc(func(p []byte) (int, error) {
		if t.start+t.spool.From(0).Size()+int64(len(p)) > 2*b.runner.config.Limits.Output {
			return 0, b.outputLimit() // each pass keeps to the limit by itself, and a run can make many
		}
		defer grown()
		return t.spool.Write(p)
	})
	once := &output.Once{To: t.news}
	t.To = once
	return t, b.storedLog(last, 0, once.Remember)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// store puts into a record what no earlier one has.
func (t *transcript) store(objects *refs.Quarantine, r *Record) (err error) {
	part := t.spool.From(r.Run.Logged - t.start)
	r.Log, err = putBlob(objects, part)
	r.Run.Logged += part.Size()
	return err
}

// putBlob stores nothing for no content.
func putBlob(objects *refs.Quarantine, content *io.SectionReader) (object.ID, error) {
	const small = 64 << 10
	switch size := content.Size(); {
	case size == 0:
		return object.ID{}, nil
	case size > small:
		return objects.PutFile(size, content)
	}
	data, err := io.ReadAll(content)
	return objects.Put(object.KindBlob, data), err
}
