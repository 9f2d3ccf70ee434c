package fault

import (
	"errors"
	"regexp"
	"strings"
)

// A Blank stands for a name in a hint's command, such as `task list REPO`, until it is shown. Packages
// below the forge do not know the name, and a stored hint may be read on a forge that uses another.
type Blank string

// The blanks.
const (
	Repo     Blank = "REPO"
	HomeRepo Blank = "HOME_REPO" // in a command for a follower's home
)

// FillText puts a name in the hints of an error's text. It changes only the repository argument
// of a quoted command on a hint's line, so users' words and usage lines stay as they are.
func (b Blank) FillText(text, name string) string {
	if !strings.Contains(text, string(b)) {
		return text
	}
	command := regexp.MustCompile("(`(?:bailey )?(?:repo follow [^ ]+|[a-z]+ [a-z-]+) )" + string(b) + `\b`)
	lines := strings.Split(text, "\n")
	for i, line := range lines[1:] {
		if strings.HasPrefix(strings.TrimPrefix(line, "  "), beforeNext[1:]) { // a list of causes indents their hints
			lines[1+i] = command.ReplaceAllString(line, "${1}"+name)
		}
	}
	return strings.Join(lines, "\n")
}

// FillHint is [Blank.FillText] for a next step by itself.
func (b Blank) FillHint(next, name string) string {
	return strings.TrimPrefix(b.FillText(beforeNext+next, name), beforeNext)
}

// Fill is [Blank.FillText] for the fault that err wraps, if any. The result still wraps err.
func (b Blank) Fill(err error, name string) error {
	e, ok := errors.AsType[*Error](err)
	if !ok || !strings.Contains(e.Error(), string(b)) {
		return err
	}
	return filled{&Error{e.Kind, b.FillText(e.Cause, name), b.FillHint(e.Next, name)}, err}
}

type filled struct {
	shown    *Error
	original error
}

func (f filled) Error() string   { return f.shown.Error() }
func (f filled) Unwrap() []error { return []error{f.shown, f.original} }
