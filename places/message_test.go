package places_test

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

func (f *fixture) trunkMessage() string {
	commit, err := object.ReadCommit(f.Repo, f.trunk())
	f.must(err)
	return commit.Message
}

// say adds a commit by agent-1 with a message to a Place.
func (f *fixture) say(name string, parent object.ID, text string) object.ID {
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	commit, err := object.ReadCommit(objects, f.commit(objects, parent, files{refs.NewID(): "text\n"}))
	f.must(err)
	commit.Author, commit.Message = refs.Person("agent-1", commit.Author.When), text
	u := refs.Update{Ref: refs.Heads + name, Old: f.Repo.Snapshot().Get(refs.Heads + name), New: objects.Put(object.KindCommit, commit.Encode())}
	_, err = f.Push(f.ctx, f.as("agent-1"), places.Push{Updates: []refs.Update{u}, Objects: objects})
	f.must(err)
	return u.New
}

func TestASquashDoesNotRepeatWhatAnEarlierOneSaid(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README.md": "text\n"}, nil)
	bottom := f.say("bottom", f.trunk(), "Drop v1\n\nBREAKING CHANGE: v1 is gone\n")
	f.say("top", bottom, "Add v2\n")
	f.must(f.promote("bottom", places.Promotion{Squash: true}))
	f.must(f.promote("top", places.Promotion{Squash: true}))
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
	f.refused(f.promote("undeclared", places.Promotion{Squash: true}), "neither UTF-8")
	f.must(f.promote("undeclared", places.Promotion{Squash: true, Message: "Größe"}))
	long := "Explain\n\n" + strings.Repeat("At length.\n", (1<<20)/20)
	f.say("long", f.say("long", f.trunk(), long), long)
	f.refused(f.promote("long", places.Promotion{Squash: true}), "limit of 1 MiB")
}
