// Package fault is the error that a user sees: a cause, and the step that recovers from it.
//
// Any other error is a failure of the forge itself, which transports log.
package fault

import (
	"errors"
	"slices"
	"strings"
)

const beforeNext = "\nhint: "

// Kind tells a transport which status to answer with.
type Kind int

// The kinds of error.
const (
	Internal Kind = iota // not a fault: the forge failed
	Usage                // the command line is wrong
	Invalid              // a value is wrong
	Denied
	NotFound
	Conflict // the request does not fit the present state
	Limit
)

// kindNames are in JSON answers, and in the records of runs.
var kindNames = []string{Internal: "internal", Usage: "usage", Invalid: "invalid", Denied: "denied", NotFound: "not_found", Conflict: "conflict", Limit: "limit"}

// Name is how JSON spells the kind.
func (k Kind) Name() string { return kindNames[k] }

// KindNamed is the opposite of [Kind.Name]. An unknown name is Internal.
func KindNamed(name string) Kind { return Kind(max(slices.Index(kindNames, name), 0)) }

// Error is a refusal that its reader can act on.
type Error struct {
	Kind  Kind
	Cause string
	Next  string

	// cause and next are kept only if they have blanks, which [Blank.Fill] needs to find.
	cause, next *template
}

// New describes the cause of a refusal. Add the next step with [Error.Hint].
func New(kind Kind, format string, args ...any) *Error {
	return (&Error{Kind: kind}).WithCause(format, args...)
}

// WithCause returns e with another cause, and the same kind and hint.
func (e *Error) WithCause(format string, args ...any) *Error {
	changed := *e
	changed.Cause, changed.cause = render(format, args...)
	return &changed
}

// Hint returns e with the step that recovers from it. The format may hold a [Blank].
func (e *Error) Hint(format string, args ...any) *Error {
	changed := *e
	changed.Next, changed.next = render(format, args...)
	return &changed
}

func (e *Error) Error() string {
	if e.Next == "" {
		return e.Cause
	}
	return e.Cause + beforeNext + e.Next
}

// KindOf returns the kind of the fault that err wraps, or Internal.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}

// HintOf returns the next step of the fault that err wraps, or "".
func HintOf(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Next
	}
	return ""
}

// CauseOf is an error's text without its next step.
func CauseOf(err error) string {
	if next := HintOf(err); next != "" {
		return strings.Replace(err.Error(), beforeNext+next, "", 1)
	}
	return err.Error()
}
