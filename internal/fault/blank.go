package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Blank is a part of a hint's format that a caller further up fills in, since the packages below the forge
// do not know a repository's name. Only formats are filled, so a user's words in the arguments never change.
type Blank string

// The blanks. Until they are filled, {repo} reads REPO and {home-repo} reads HOME_REPO.
const (
	Repo     Blank = "{repo}"
	HomeRepo Blank = "{home-repo}" // a follower's repository, as its home names it
	// Reset is the command that takes the home's ledger as it is. It differs while a follower changes its home.
	Reset Blank = "repo sync {repo} --reset"
)

var unfilled = strings.NewReplacer(string(Repo), "REPO", string(HomeRepo), "HOME_REPO")

// Fill puts a value in each such blank of the fault that err wraps, if any. The result still wraps err.
func (b Blank) Fill(err error, value string) error {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.cause == nil && e.next == nil {
		return err
	}
	return filled{b.In(e, value), err}
}

// In returns e with a value in each such blank.
func (b Blank) In(e *Error, value string) *Error {
	changed := *e
	if e.cause != nil {
		changed.Cause, changed.cause = e.cause.fill(b, value)
	}
	if e.next != nil {
		changed.Next, changed.next = e.next.fill(b, value)
	}
	return &changed
}

type filled struct {
	shown    *Error
	original error
}

func (f filled) Error() string   { return f.shown.Error() }
func (f filled) Unwrap() []error { return []error{f.shown, f.original} }

// List is an argument that prints several faults as a list, and keeps their blanks.
type List []*Error

func (l List) String() string {
	var out strings.Builder
	for _, e := range l {
		out.WriteString("\n- " + strings.ReplaceAll(e.Error(), "\n", "\n  "))
	}
	return out.String()
}

// template is a message before formatting.
type template struct {
	format string
	args   []any
}

// render returns a message, and its template if it has blanks.
func render(format string, args ...any) (string, *template) {
	shown := unfilled.Replace(format)
	if shown == format && !slices.ContainsFunc(args, holdsFaults) {
		return fmt.Sprintf(format, args...), nil
	}
	return fmt.Sprintf(shown, args...), &template{format, args}
}

func holdsFaults(arg any) bool {
	switch arg.(type) {
	case List, Stored:
		return true
	}
	return false
}

func (t *template) fill(b Blank, value string) (string, *template) {
	args := slices.Clone(t.args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case Stored:
			if b == Repo {
				args[i] = arg.For(value)
			}
		case List:
			list := make(List, len(arg))
			for j, e := range arg {
				list[j] = b.In(e, value)
			}
			args[i] = list
		}
	}
	return render(strings.ReplaceAll(t.format, string(b), strings.ReplaceAll(value, "%", "%%")), args...)
}
