// Package fault is the error that a user sees: a cause, and the step that recovers from it.
//
// Any other error is a failure of the forge itself, which transports log.
package fault

import (
	"errors"
	"fmt"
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
}

// New describes the cause of a refusal. Add the next step with [Error.Hint].
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Cause: fmt.Sprintf(format, args...)}
}

// Hint returns e with the step that recovers from it.
func (e *Error) Hint(format string, args ...any) *Error {
	return &Error{Kind: e.Kind, Cause: e.Cause, Next: fmt.Sprintf(format, args...)}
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

// Split parts an error's text into its cause and its next step, which may be empty.
func Split(err error) (cause, next string) {
	cause, next, _ = strings.Cut(err.Error(), beforeNext)
	return cause, next
}

// CauseOf is an error's text without its next step.
func CauseOf(err error) string {
	cause, _ := Split(err)
	return cause
}
