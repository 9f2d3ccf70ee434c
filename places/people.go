package places

import (
	"slices"

	"github.com/bailey-forge/bailey/refs"
)

// People is who has worked on a Place, and whom it waits for.
type People struct {
	// Credited is read through [Place.Contributors]. Records of format 1 lack it.
	Credited []string `json:"contributors,omitempty"`

	Reviewers []string   `json:"reviewers,omitempty"` // who have been asked to review it
	Awaited   []string   `json:"awaited,omitempty"`   // those of them who have not done so since
	Questions []Question `json:"questions,omitempty"` // that have no answer yet, oldest first
}

// Question is a comment that asks something of an actor.
type Question struct {
	Thread string `json:"thread"`
	By     string `json:"by"`
	For    string `json:"for"`
	OnLine bool   `json:"on_line,omitempty"` // its thread is on a file, so only a reply there answers it
}

// Contributors lists everyone who counts as an author: each past and present owner, and whoever has brought it work.
// The list must not be changed.
func (p *Place) Contributors() []string {
	if p.Credited == nil {
		return with(p.Authors, p.Owner)
	}
	return with(p.Credited, p.Owner)
}

// Credit adds contributors. Nothing removes one, so that no change of hands lets them approve their own work.
func (p *Place) Credit(names ...string) { p.Credited = with(p.Contributors(), names...) }

// with returns the list and those names that it lacks. It leaves the list alone, which the index may share.
func with(list []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(list, name) {
			list = append(slices.Clip(list), name)
		}
	}
	return list
}

// without is the opposite of [with].
func without(list []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(name string) bool { return slices.Contains(names, name) })
}

// NoteReviewBy ends the wait for a reviewer. A run does not answer for the human that it acts as.
func (p *People) NoteReviewBy(reviewer refs.Actor) {
	if reviewer.Agent || reviewer.Human() {
		p.Awaited = without(p.Awaited, reviewer.Name)
	}
}

// DropQuestions removes the questions that drop accepts.
func (p *People) DropQuestions(drop func(Question) bool) {
	p.Questions = slices.DeleteFunc(slices.Clone(p.Questions), drop)
}

func (p *People) mapNames(t refs.NameMap) {
	mapEach(t, p.Credited, p.Reviewers, p.Awaited)
	for i, q := range p.Questions {
		p.Questions[i].By, p.Questions[i].For = t.Name(q.By), t.Name(q.For)
	}
}

func mapEach(t refs.NameMap, lists ...[]string) {
	for _, list := range lists {
		for i, name := range list {
			list[i] = t.Name(name)
		}
	}
}
