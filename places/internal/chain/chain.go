package chain

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	// maxAttempts bounds how often work is redone because another transaction came first.
	maxAttempts   = 200
	maxTitleRunes = 200

	// MaxTextBytes bounds a comment, or the body of a task.
	MaxTextBytes = 64 << 10
	// maxComments bounds the comments on one Place or task.
	maxComments = 5000
)

// Retry repeats an attempt that lost a race for the ledger.
func Retry[T any](attempt func() (T, error)) (result T, err error) {
	for range maxAttempts {
		if result, err = attempt(); !errors.Is(err, refs.ErrStale) {
			break
		}
	}
	return result, err
}

// Between reads the records from tip back to, but without, stop: all of them if stop is not among them.
// They come oldest first.
func Between[T any](stop, tip object.ID, read func(object.ID) (record T, previous object.ID, err error)) ([]T, error) {
	var records []T
	for !tip.IsZero() && tip != stop {
		record, previous, err := read(tip)
		if err != nil {
			return nil, err
		}
		records, tip = append(records, record), previous
	}
	slices.Reverse(records)
	return records, nil
}

// Title makes one line of valid text, since a title may become the subject of a commit.
func Title(s string) string {
	title := []rune(strings.Join(strings.Fields(strings.ReplaceAll(s, "\x00", " ")), " "))
	if len(title) > maxTitleRunes {
		title = append(title[:maxTitleRunes-1], '…')
	}
	return string(title)
}

// Text tidies what was typed, so that a browser's form, a pipe and an argument all give the same.
func Text(what, typed string) (string, error) {
	if len(typed) > MaxTextBytes {
		return "", fault.New(fault.Limit, "the %s is longer than the limit of %d KiB", what, MaxTextBytes>>10).Hint("shorten it, or send it in parts")
	}
	if err := CheckUTF8(what, typed); err != nil {
		return "", err
	}
	typed = strings.ReplaceAll(strings.TrimPrefix(typed, "\ufeff"), "\r\n", "\n")
	return strings.TrimRight(strings.TrimLeft(typed, "\n"), " \t\n"), nil
}

// CheckUTF8 refuses a text that a record could not keep: JSON would replace its other bytes with U+FFFD.
func CheckUTF8(what, typed string) error {
	if !utf8.ValidString(typed) {
		return fault.New(fault.Invalid, "the %s is not UTF-8", what).Hint("convert it, for example with iconv, and send it again")
	}
	return nil
}

// Comment is [Text] for one more comment beside those that there are.
func Comment(typed string, existing int) (string, error) {
	text, err := Text("comment", typed)
	switch {
	case err == nil && text == "":
		err = fault.New(fault.Invalid, "the comment is blank").Hint("give its text, or - to read that from standard input")
	case existing >= maxComments:
		err = fault.New(fault.Limit, "there are %d comments already, which is the limit", existing).Hint("carry on in a new Place or task")
	}
	return text, err
}
