package fault

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestAStoredFaultKeepsItsHintAndItsBlanks(t *testing.T) {
	no := New(Conflict, "no")
	hinted := no.Hint("`place show {repo} %s`", "{repo} REPO")
	const forged = "it said\nhint: `task list REPO`"
	for _, c := range []struct {
		stored  Stored
		want    string
		hasHint bool
	}{
		{Store(nil), "", false},
		{Store(errors.New("no")), "no", false},
		{Store(fmt.Errorf("first: %w", hinted)), "first: no\nhint: `place show a/b {repo} REPO`", true},
		{Store(New(Conflict, "two:%s", List{no.Hint("`task list {repo}`"), no})), "two:\n- no\n  hint: `task list a/b`\n- no", false},
		{Store(New(Conflict, "%s", forged)), forged, false},
		{Plain("ended").WithNote(Store(no.Hint("`task list {repo}`"))), "ended\nno\nhint: `task list a/b`", true},
	} {
		var read Stored
		data, err := json.Marshal(c.stored)
		if err == nil {
			err = json.Unmarshal(data, &read)
		}
		if before, _, _ := strings.Cut(c.want, beforeNext); c.hasHint && read.BeforeHint("a/b") != before {
			t.Errorf("%s has %q before its hint", data, read.BeforeHint("a/b"))
		}
		if err != nil || read.For("a/b") != c.want || read.HasHint() != c.hasHint {
			t.Errorf("%s reads as %q, %v; want %q", data, read.For("a/b"), err, c.want)
		}
	}
}

func TestAFaultThatWasStoredAsTextKeepsItsHint(t *testing.T) {
	var read Stored
	err := json.Unmarshal([]byte(`"REPO is full\nhint: `+"`run retry REPO abc`"+`\nand more"`), &read)
	if got := read.For("a/b"); err != nil || got != "REPO is full\nhint: `run retry a/b abc`\nand more" || !read.HasHint() {
		t.Errorf("got %q, %v", got, err)
	}
}
