package harness

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"time"
)

// A harness writes its session file as it goes, and may be a moment behind.
const settleTime, settlePoll = 3 * time.Second, 5 * time.Millisecond

// sessionFile is the session of a harness that appends lines of JSON to a file, and resumes from it.
type sessionFile struct {
	path    string
	entries func(line []byte) []Entry
}

// openFile is for a harness that has read its file by now.
func openFile(path string, job Job, entries func(line []byte) []Entry) (*sessionFile, error) {
	if kept, _ := os.ReadFile(path); len(kept) < len(job.Conversation)/2 { // a newer harness may rewrite it, but not start afresh
		return nil, errors.New("it did not take up the recorded conversation")
	}
	return &sessionFile{path, entries}, nil
}

func (f *sessionFile) follow(*http.Request) (io.Writer, error) { return io.Discard, nil }

func (f *sessionFile) turn(recorded []byte, final bool) (conversation []byte, entries []Entry, over bool) {
	conversation, entries, over = f.await(recorded, settled)
	return conversation, entries, over || final
}

// await reads the file until what it has gained is complete, or the time is up.
func (f *sessionFile) await(recorded []byte, complete func([]Entry) bool) (conversation []byte, entries []Entry, ok bool) {
	for deadline := time.Now().Add(settleTime); ; time.Sleep(settlePoll) {
		if info, err := os.Stat(f.path); err == nil && info.Size() != int64(len(conversation)) { // pi makes it with the first reply
			conversation, entries = f.read(recorded)
		}
		if ok = complete(entries); ok || time.Now().After(deadline) {
			return conversation, entries, ok
		}
	}
}

// read returns the file's whole lines, and the entries of those that are not recorded.
func (f *sessionFile) read(recorded []byte) (conversation []byte, entries []Entry) {
	conversation, _ = os.ReadFile(f.path)
	conversation = slices.Clip(conversation[:bytes.LastIndexByte(conversation, '\n')+1])
	for line := range bytes.Lines(bytes.TrimPrefix(conversation, recorded)) {
		entries = append(entries, withoutBlanks(f.entries(line))...)
	}
	return conversation, entries
}
