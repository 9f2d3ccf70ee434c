package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestASentFaultArrivesWithItsHintAndItsBlanks(t *testing.T) {
	const limit = 60
	clean := func(s string) string { return strings.ReplaceAll(s[:min(len(s), limit)], "secret", "***") }
	no := New(Conflict, "no secret")
	for _, c := range []struct {
		err         error
		cause, hint string
	}{
		{fmt.Errorf("first: %w", no.Hint("`place show {repo} REPO`")), "first: no ***", "`place show a/b REPO`"},
		{errors.New("it said\nhint: `task list REPO`"), "it said\nhint: `task list REPO`", ""},
		{no.WithCause("%s", strings.Repeat("x", 100)).Hint("`task list {repo}`"), strings.Repeat("x", limit), ""},
	} {
		var read Sent
		data, err := json.Marshal(Send(c.err))
		if err = errors.Join(err, json.Unmarshal(data, &read)); err != nil {
			t.Fatal(err)
		}
		if got := Repo.Fill(read.Receive(limit, clean), "a/b"); CauseOf(got) != c.cause || HintOf(got) != c.hint {
			t.Errorf("%s arrives as %q with the hint %q", data, CauseOf(got), HintOf(got))
		}
	}
	if err := Send(nil).Receive(limit, clean); err != nil {
		t.Errorf("no error arrives as %q", err)
	}
}
