package places

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func (f *fixture) trunkMessage() string {
	commit, err := object.ReadCommit(f.repo, f.trunk())
	f.must(err)
	return commit.Message
}

// say adds a commit by agent-1 with a message to a Place.
func (f *fixture) say(name string, parent object.ID, text string) object.ID {
	objects := f.repo.NewQuarantine()
	defer objects.Close()
	commit, err := object.ReadCommit(objects, f.commit(objects, parent, files{refs.NewID(): "text\n"}))
	f.must(err)
	commit.Author, commit.Message = refs.Person("agent-1", commit.Author.When), text
	u := refs.Update{Ref: refs.Heads + name, Old: f.repo.Snapshot().Get(refs.Heads + name), New: objects.Put(object.KindCommit, commit.Encode())}
	_, err = f.Push(f.ctx, f.as("agent-1"), Push{Updates: []refs.Update{u}, Objects: objects})
	f.must(err)
	return u.New
}

func TestASquashDoesNotRepeatWhatAnEarlierOneSaid(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	bottom := f.say("bottom", f.trunk(), "Drop v1\n\nBREAKING CHANGE: v1 is gone\n")
	f.say("top", bottom, "Add v2\n")
	f.must(f.promote("bottom", Promotion{Squash: true}))
	f.must(f.promote("top", Promotion{Squash: true}))
	if message := f.trunkMessage(); strings.Contains(message, "BREAKING") || !strings.Contains(message, "Add v2") {
		t.Errorf("the message is %q", message)
	}
}

func TestASquashThatCannotKeepAMessageAsksForOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	f.say("undeclared", f.trunk(), "Gr\xf6\xdfe\n")
	if title := f.place("undeclared").Title; title != "undeclared" {
		t.Errorf("the title is %q", title)
	}
	f.refused(f.promote("undeclared", Promotion{Squash: true}), "neither UTF-8")
	f.must(f.promote("undeclared", Promotion{Squash: true, Message: "Größe"}))
	long := "Explain\n\n" + strings.Repeat("At length.\n", maxSquashMessage/20)
	f.say("long", f.say("long", f.trunk(), long), long)
	f.refused(f.promote("long", Promotion{Squash: true}), "limit of 1 MiB")
}

func FuzzAMessageKeepsItsLinesAndForgesNone(f *testing.F) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{
		"", "Prose.", "  indented", "BREAKING CHANGE: gone", "Fixes: 12", "Co-authored-by: A <a@example.com>", "---",
		"Bailey-Approved-By: admin", " bailey-head : 1", "Bai\x00ley-Task: 1",
	}))
	for seed := range 300 {
		f.Add(strings.Join(lines.Example(seed), "\n"))
	}
	f.Fuzz(func(t *testing.T, body string) {
		var m message
		m.add("Subject\n\n" + body)
		got := string(object.Commit{Message: m.String()}.Encode())
		if forgeTrailer.MatchString(got) || endOfMessage.MatchString(got) {
			t.Errorf("%q gave %q", body, got)
		}
		for line := range strings.Lines(strings.ReplaceAll(body, "\x00", "")) {
			if !forgeTrailer.MatchString(line) && !strings.Contains(strings.ToLower(got), strings.ToLower(strings.TrimSpace(line))) {
				t.Errorf("%q lost %q: %q", body, line, got)
			}
		}
	})
}
