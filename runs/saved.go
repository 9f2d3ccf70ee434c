package runs

import (
	"github.com/bailey-forge/bailey/runs/internal/harness"
)

// SavedSession is a conversation that a harness had outside the forge.
type SavedSession struct {
	Harness, ID string
	Turns       [][]Entry
	CutAt       int // the file's last line, if that is not whole
}

// ReadSession reads a session file of a harness, and masks and shortens its texts like those of a run's turns.
func ReadSession(file []byte, mask func(string) string) (SavedSession, error) {
	saved, err := harness.ReadSaved(file)
	s := SavedSession{Harness: saved.Harness, ID: saved.Session, CutAt: saved.CutAt}
	if err != nil {
		return s, err
	}
	for i, e := range saved.Entries {
		saved.Entries[i] = e.Masked(mask)
	}
	// A turn is one reply of the model, with what led to it and its calls.
	entries, before := withResults(saved.Entries), harness.Result
	for _, e := range saved.Entries {
		if e.Kind != harness.Result {
			if before == harness.Result || e.Kind == harness.User && before != harness.User {
				s.Turns = append(s.Turns, nil)
			}
			last := len(s.Turns) - 1
			s.Turns[last], entries = append(s.Turns[last], entries[0]), entries[1:]
		}
		before = e.Kind
	}
	return s, nil
}
