package journal

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

const transcriptVersion = 1

// PutBlob stores nothing for no content.
func PutBlob(objects *refs.Quarantine, content *io.SectionReader) (object.ID, error) {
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

// CopyBlob writes what [PutBlob] stored.
func CopyBlob(w io.Writer, src object.Source, id object.ID) error {
	if id.IsZero() {
		return nil
	}
	return readBlob(src, id, func(content io.Reader) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func readBlob(src object.Source, id object.ID, read func(io.Reader) error) error {
	content, err := src.Open(id)
	if err != nil {
		return err
	}
	defer content.Close()
	return read(content)
}

// Output writes what a step printed.
func Output(src object.Source, step *Step, stdout, stderr io.Writer) error {
	if err := CopyBlob(stdout, src, step.Stdout); err != nil {
		return err
	}
	return CopyBlob(stderr, src, step.Stderr)
}

// ReadLog reads, in order, the parts of an attempt's log that lie past an offset.
func ReadLog(src object.Source, last Record, from int64, read func(io.Reader) error) error {
	var parts []Record
	for r, err := range Records(src, last.ID) {
		if err != nil {
			return err
		}
		if r.Run.Logged <= from {
			break
		}
		if !r.Log.IsZero() {
			parts = append(parts, r)
		}
	}
	for _, r := range slices.Backward(parts) {
		_, size, err := src.Stat(r.Log)
		if err == nil {
			err = readBlob(src, r.Log, func(part io.Reader) error {
				if _, err := io.CopyN(io.Discard, part, max(from-(r.Run.Logged-size), 0)); err != nil {
					return err
				}
				return read(part)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// transcript is the blob of a turn's entries.
type transcript struct {
	Version int             `json:"version"`
	Entries []harness.Entry `json:"entries"`
}

// PutTranscript stores what was said and done in a turn.
func PutTranscript(objects *refs.Quarantine, entries []harness.Entry) (object.ID, error) {
	data, err := json.Marshal(transcript{transcriptVersion, entries})
	return objects.Put(object.KindBlob, data), err
}

// ReadTranscript reads what [PutTranscript] stored.
func ReadTranscript(src object.Source, turn *Turn) ([]harness.Entry, error) {
	var stored transcript
	data, err := object.ReadAs(src, turn.Transcript, object.KindBlob)
	if err == nil {
		err = refs.DecodeVersioned(data, transcriptVersion, &stored)
	}
	return stored.Entries, err
}
