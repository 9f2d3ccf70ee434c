package fault

import (
	"errors"
	"fmt"
	"testing"
)

func TestOnlyBlanksAreFilledIn(t *testing.T) {
	no := New(Conflict, "no")
	const output = "`task list REPO` failed\n  | hint: `task list REPO`"
	for _, c := range []struct {
		err  *Error
		want string
	}{
		{no.Hint("`place show {repo} %s`, or `task list {repo}`", "{repo}"), "no\nhint: `place show a/b {repo}`, or `task list a/b`"},
		{no.Hint("usage: bailey place list REPO"), "no\nhint: usage: bailey place list REPO"},
		{no.Hint("`repo share {home-repo} b writer`"), "no\nhint: `repo share HOME_REPO b writer`"},
		{no.Hint("`task list {repo}`").WithCause("line %d", 1), "line 1\nhint: `task list a/b`"},
		{New(Conflict, "two:%s", List{no.Hint("`task list {repo}`"), no}), "two:\n- no\n  hint: `task list a/b`\n- no"},
		{New(Conflict, "ended: %s", FromOldRecord("no\nhint: `place show REPO REPO`, `task list REPO`")), "ended: no\nhint: `place show a/b REPO`, `task list a/b`"},
		{New(Conflict, "%s", FromOldRecord(output)), output},
	} {
		got := Repo.Fill(c.err, "a/b")
		if shown, _ := errors.AsType[*Error](got); shown.Error() != c.want || shown.Kind != Conflict || !errors.Is(got, c.err) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestAWrappedFaultSplitsIntoCauseAndHint(t *testing.T) {
	err := fmt.Errorf("--key: %w", New(Invalid, "%s", "a\nhint: b").Hint("see `task list {repo}`"))
	if cause, hint := CauseOf(err), HintOf(err); cause != "--key: a\nhint: b" || hint != "see `task list REPO`" {
		t.Errorf("got %q and %q", cause, hint)
	}
}
