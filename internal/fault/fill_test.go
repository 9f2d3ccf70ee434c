package fault

import (
	"errors"
	"testing"
)

func TestOnlyTheCommandsOfHintsAreFilledIn(t *testing.T) {
	const quoted = "`task list REPO` failed\n  | hint: `task list REPO`"
	for _, c := range []struct{ cause, next, want string }{
		{"no", "`place show REPO REPO`, or `bailey task list REPO`", "no\nhint: `place show a/b REPO`, or `bailey task list a/b`"},
		{"two:\n- one\n  hint: `task list REPO`", "", "two:\n- one\n  hint: `task list a/b`"},
		{"no", "usage: bailey place list REPO", "no\nhint: usage: bailey place list REPO"},
		{"no", "`repo share HOME_REPO b writer`", "no\nhint: `repo share HOME_REPO b writer`"},
		{quoted, "", quoted},
	} {
		err := &Error{Conflict, c.cause, c.next}
		got := Repo.Fill(err, "a/b")
		if shown, _ := errors.AsType[*Error](got); shown.Error() != c.want || shown.Kind != Conflict || !errors.Is(got, err) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
