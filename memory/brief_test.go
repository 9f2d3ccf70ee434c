package memory

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/refs"
)

func (w *world) brief(task string) (ids []string) {
	for _, e := range must(w.Brief(w.t.Context(), task, 2000, "")).Episodes {
		ids = append(ids, e.ID)
	}
	return ids
}

func TestABriefHoldsOnlyWhatIsAboutItsTask(t *testing.T) {
	w := seeded(t)
	w.push(w.admin, "main", change{"Add the parts", map[string]string{
		"net/fetch.go": "package net\n// Download gets a URL.\n", "bill/tax.go": "package bill\n// Tax rounds an amount.\n"}})
	fetch := w.add(w.admin, Draft{Text: "Always close the body.", Cite: []string{"net/fetch.go:2"}})
	old := w.add(w.admin, Draft{Text: "Add nothing here.", Cite: []string{"bill/tax.go"}})
	tax := w.add(w.admin, Draft{Text: "Fix amounts in cents.", Cite: []string{"bill/tax.go"}, Supersedes: old})
	deploy := w.add(w.admin, Draft{Text: "A deploy migrates the database first."})
	var runs []record.Record
	for _, command := range []string{"cat net/fetch.go", "grep -rn timeout docs vendor", "Add a timeout to downloads"} {
		runs = append(runs, record.Record{Kind: record.Run, ID: refs.NewID(), Actor: w.agent.Actor, Text: "agent-1 ran `" + command + "` in the Place work. It failed."})
	}
	if err := w.append(t.Context(), forge, func() (entry, error) { return entry{actor: w.admin.Actor, records: runs}, nil }); err != nil {
		t.Fatal(err)
	}
	for task, want := range map[string][]string{
		"Tidy up fetch.go":                    {fetch},
		"Add a timeout to downloads":          {fetch, runs[2].ID},
		"Round the tax upwards":               {tax},
		"Speed up the database deploy":        {deploy},
		"Add support for Portuguese holidays": nil,
		"Fix it":                              nil,
	} {
		if got := w.brief(task); !slices.Equal(got, want) {
			t.Errorf("%q is given %v, not %v", task, got, want)
		}
	}
}

func TestRecallTellsLanguagesApart(t *testing.T) {
	w := seeded(t)
	ids := map[string]string{}
	for _, language := range []string{"C", "C++", "C#"} {
		ids[language] = w.add(w.admin, Draft{Text: "The bindings are written in " + language + "."})
	}
	for language, id := range ids {
		if got := w.recall("what is in "+language+"?", 10); !slices.Equal(got, []string{id}) {
			t.Errorf("%s recalls %v, not %s", language, got, id)
		}
	}
}

// A long file holds everyday words, whatever it is about.
func TestALongFileBringsNothingIntoTheBriefOfAForeignTask(t *testing.T) {
	w := seeded(t)
	files := map[string]string{
		"manual.md":    strings.Repeat("Show the list of servers by default, and print each address in colour.\n", 1000),
		"net/fetch.go": "package net\n// Download gets a URL.\n"}
	for i := range 50 {
		files[fmt.Sprintf("parts/p%d.go", i)] = "package parts\n"
	}
	w.push(w.admin, "main", change{"Add the parts", files})
	manual := w.add(w.admin, Draft{Text: "Wrap at eighty.", Cite: []string{"manual.md"}})
	fetch := w.add(w.admin, Draft{Text: "Always close the body.", Cite: []string{"net/fetch.go:2"}})
	for task, want := range map[string][]string{
		"Show Portuguese wedding invoices in the list": nil,
		"Calculate mortgage interest by address":       nil,
		"Print the list of servers in colour":          {manual},
		"Give fetch exponential jitter":                {fetch},
	} {
		if got := w.brief(task); !slices.Equal(got, want) {
			t.Errorf("%q is given %v, not %v", task, got, want)
		}
	}
}

func TestAForeignTaskGetsNothingByAWordThatItSharesWithAFile(t *testing.T) {
	w := seeded(t)
	files := map[string]string{
		"src/error.go": "package src\n// Error prints an error.\n",
		"GUIDE.md":     "We have a Portuguese translation.\n"}
	for i := range 50 {
		files[fmt.Sprintf("parts/p%d.go", i)] = "package parts\n" + strings.Repeat("if broken { return error }\n", 60)
	}
	w.push(w.admin, "main", change{"Add the parts", files})
	printing := w.add(w.admin, Draft{Text: "Keep it to one line.", Cite: []string{"src/error.go"}})
	guide := w.add(w.admin, Draft{Text: "Wrap at eighty.", Cite: []string{"GUIDE.md"}})
	var notes []record.Record
	for i := range 100 {
		notes = append(notes, record.Record{Kind: record.Note, ID: refs.NewID(), Actor: w.admin.Actor, Vouched: true, Text: fmt.Sprint("Note ", i)})
	}
	if err := w.append(t.Context(), forge, func() (entry, error) { return entry{actor: w.admin.Actor, records: notes}, nil }); err != nil {
		t.Fatal(err)
	}
	for task, want := range map[string][]string{
		"Fix the error in airline luggage":    nil,
		"Add support for Portuguese invoices": nil,
		"Update the Portuguese translation":   {guide},
		"Print each error in colour":          {printing},
	} {
		if got := w.brief(task); !slices.Equal(got, want) {
			t.Errorf("%q is given %v, not %v", task, got, want)
		}
	}
}

func TestFilesFollowHistory(t *testing.T) {
	w := seeded(t)
	w.push(w.admin, "main", change{"Add the bills", map[string]string{"tax.go": "package bill\n", "b.md": "Timeouts\n", "c.md": "Timeouts\n"}})
	w.push(w.admin, "main", change{"Start", map[string]string{"fetch.go": "package net // timeout, timeout\n"}})
	for i, companion := range []string{"b.md", "c.md"} {
		for n := range 1 + 2*i {
			w.push(w.admin, "main", change{"Go on", map[string]string{"fetch.go": fmt.Sprint("package net // timeout, timeout ", i, n), companion: fmt.Sprint("Timeouts ", n)}})
		}
		var got []string
		for _, f := range must(w.Files(t.Context(), "Add a timeout to fetch", 10)) {
			got = append(got, f.Path)
		}
		// tax.go has only "add" in common with the task.
		if len(got) != 3 || got[0] != "fetch.go" || got[1] != companion {
			t.Errorf("after changes with %s, the files are %v", companion, got)
		}
	}
}
