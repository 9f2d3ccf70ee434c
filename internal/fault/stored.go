package fault

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// Stored is a fault as a record keeps it, such as the reason why a run failed. It leaves the repository's name out,
// since that may change, and another forge may read the record under another name. As an argument, it keeps that blank.
type Stored struct {
	Cause Text     `json:"cause"`
	Hint  Text     `json:"hint,omitempty"`
	Notes []Stored `json:"notes,omitempty"` // each on a line of its own, after the hint
}

// Text is the pieces of a text, between which the repository's name goes.
type Text []string

func (t Text) each(change func(string) string) (changed Text) {
	for _, piece := range t {
		changed = append(changed, change(piece))
	}
	return changed
}

// gap marks where a text is to be split. It is random, so that no user's words can hold it.
var gap = rand.Text()

func split(marked string) Text {
	if marked == "" {
		return nil
	}
	return strings.Split(marked, gap)
}

// Plain is a cause that has no hint, and is shown as it is.
func Plain(cause string) Stored { return Stored{Cause: split(cause)} }

// Storef formats a text that may hold the [Repo] blank, such as a part of a hint.
func Storef(format string, args ...any) Stored { return Store(New(Internal, format, args...)) }

// Store keeps the text of any error, with the hint and the blanks of the fault that it wraps. Nil gives the zero Stored.
func Store(err error) Stored {
	if err == nil {
		return Stored{}
	}
	if e, ok := errors.AsType[*Error](err); ok {
		if before, after, found := strings.Cut(err.Error(), e.Error()); found {
			marked := Repo.In(e, gap)
			if marked.Next == "" {
				return Plain(before + marked.Cause + after)
			}
			return Stored{Cause: split(before + marked.Cause), Hint: split(marked.Next + after)}
		}
	}
	return Plain(err.Error())
}

// FromOldRecord reads a fault that a record of version 1 kept as text, with REPO for the repository in the commands of its hints.
// Nothing else needs it, since processes tell each other a [Sent].
func FromOldRecord(text string) Stored {
	lines := strings.Split(text, "\n")
	for i := 1; i < len(lines); i++ {
		if !strings.HasPrefix(strings.TrimPrefix(lines[i], "  "), beforeNext[1:]) { // a List indents its hints
			continue
		}
		spans := strings.Split(lines[i], "`")
		for j := 1; j < len(spans); j += 2 {
			spans[j] = strings.TrimSuffix(strings.Replace(spans[j]+" ", " REPO ", " "+gap+" ", 1), " ")
		}
		lines[i] = strings.Join(spans, "`")
	}
	cause, hint, _ := strings.Cut(strings.Join(lines, "\n"), beforeNext)
	return Stored{Cause: split(cause), Hint: split(hint)}
}

// IsZero reports whether there is no fault.
func (s Stored) IsZero() bool { return s.Cause == nil && s.Hint == nil && s.Notes == nil }

// HasHint reports whether the fault or one of its notes names a next step.
func (s Stored) HasHint() bool { return s.Hint != nil || slices.ContainsFunc(s.Notes, Stored.HasHint) }

// WithNote returns s with one more note. If s is zero, that is the note itself.
func (s Stored) WithNote(note Stored) Stored {
	if s.IsZero() {
		return note
	}
	s.Notes = append(slices.Clip(s.Notes), note)
	return s
}

// Map returns s with each piece of its text changed, as by masking.
func (s Stored) Map(change func(string) string) Stored {
	changed := Stored{Cause: s.Cause.each(change), Hint: s.Hint.each(change)}
	for _, note := range s.Notes {
		changed.Notes = append(changed.Notes, note.Map(change))
	}
	return changed
}

// For returns the whole text, with a repository's name in it.
func (s Stored) For(repo string) string {
	text := strings.Join(s.Cause, repo)
	if s.Hint != nil {
		text += beforeNext + strings.Join(s.Hint, repo)
	}
	for _, note := range s.Notes {
		text += "\n" + note.For(repo)
	}
	return text
}

// BeforeHint is [Stored.For] up to the first hint.
func (s Stored) BeforeHint(repo string) string {
	text := strings.Join(s.Cause, repo)
	if s.Hint != nil {
		return text
	}
	for _, note := range s.Notes {
		if text += "\n" + note.BeforeHint(repo); note.HasHint() {
			break
		}
	}
	return text
}

// String has REPO for the repository.
func (s Stored) String() string { return s.For("REPO") }

// storedObject is a Stored without the methods that would call themselves.
type storedObject Stored

// MarshalJSON writes a cause of one plain line as a string, and all else as an object.
func (s Stored) MarshalJSON() ([]byte, error) {
	if len(s.Cause) == 1 && s.Hint == nil && s.Notes == nil && !strings.Contains(s.Cause[0], "\n") {
		return json.Marshal(s.Cause[0])
	}
	return json.Marshal(storedObject(s))
}

// UnmarshalJSON also reads the strings in which older records kept a whole fault.
func (s *Stored) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*s = FromOldRecord(text)
		return nil
	}
	*s = Stored{}
	return json.Unmarshal(data, (*storedObject)(s))
}
