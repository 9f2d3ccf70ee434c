package memory

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/places"
)

func (w *world) wantCited(place, path string) {
	w.t.Helper()
	if c := must(w.Recall(w.t.Context(), "fact", 1, place))[0].Citations[0]; c.Status != Current || c.Path != path {
		w.t.Errorf("the citation is %+v, and not current in %s", c, path)
	}
}

func TestACitationFollowsARenameThatOnlyItsPlaceSaw(t *testing.T) {
	w := seeded(t)
	const content = "connections = 512\nidle = 16\n"
	w.push(w.agent, "work", change{"Add", map[string]string{"draft.conf": content}})
	w.add(w.agent, Draft{Text: "fact", Place: "work", Cite: []string{"draft.conf"}})
	w.push(w.agent, "work", change{"Rename", map[string]string{"draft.conf": "", "pool.conf": content}})
	w.wantCited("work", "pool.conf")
	must(w.queue.Promote(t.Context(), w.admin, "work", places.Promotion{Squash: true}))
	w.wantCited("", "pool.conf")
	if hits := must(w.Search(t.Context(), "kind:commit rename", 10)); len(hits) > 1 {
		t.Errorf("the Place's own commits are searched: %+v", hits)
	}
}

func TestMovedTextIsFoundAmongFilesWithTheSameWords(t *testing.T) {
	w := seeded(t)
	files := map[string]string{"old.go": "package old\nreturn limit * workers\n"}
	for i := range 40 {
		files[fmt.Sprintf("other-%d.go", i)] = "return workers\nreturn limit\n"
	}
	w.push(w.admin, "main", change{"Add", files})
	w.add(w.admin, Draft{Text: "fact", Cite: []string{"old.go:2"}})
	w.push(w.admin, "main", change{"Move", map[string]string{"old.go": "package old\n", "other-7.go": "return limit * workers\n"}})
	w.wantCited("", "other-7.go")
}

func TestAChangedLineIsStaleThoughItsFileHasAnotherLikeIt(t *testing.T) {
	w := seeded(t)
	const conf = "[db]\nhost = db\ntimeout_seconds = %d\n\n[cache]\nhost = cache\ntimeout_seconds = 30\n"
	before, after := fmt.Sprintf(conf, 30), fmt.Sprintf(conf, 120)
	w.push(w.admin, "main", change{"Add", map[string]string{"conf.ini": before}})
	id := w.add(w.admin, Draft{Text: "fact", Cite: []string{"conf.ini:3"}})
	for _, files := range []map[string]string{{"conf.ini": after}, {"conf.ini": "", "app.ini": after}} {
		w.push(w.admin, "main", change{"Change", files})
		if e := must(w.Show(t.Context(), id)); e.Status != Stale {
			t.Errorf("after %q it is %+v", files, e.Citations)
		}
	}
	w.push(w.admin, "main", change{"Move", map[string]string{"db.ini": "timeout_seconds = 30\n"}})
	w.wantCited("", "db.ini")
}
