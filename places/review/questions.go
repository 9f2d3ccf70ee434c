package review

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

// maxQuestions bounds what each record of a Place repeats. The oldest give way.
const maxQuestions = 50

// questionMark ends a sentence, unlike one inside an address or most code.
var questionMark = regexp.MustCompile(`\S\?["')*_]*(\s|$)|？`)

// noteQuestions closes the questions that a new comment answers, and opens one if it asks something.
func noteQuestions(s *places.Store, p *places.Place, by refs.Actor, c *places.Comment) error {
	thread := cmp.Or(c.ReplyTo, c.ID)
	p.DropQuestions(func(q places.Question) bool {
		return q.For == by.Name && (q.Thread == thread || (!q.OnLine && c.ReplyTo == ""))
	})
	if !questionMark.MatchString(c.Text) {
		return nil
	}
	asked, onLine := addressees(p, by), c.Path != ""
	if c.ReplyTo != "" {
		h, err := s.History(*p)
		if err != nil {
			return err
		}
		for _, earlier := range h.Comments { // the last other speaker is the one who is asked
			if earlier.Author.Name != by.Name && (earlier.ID == thread || earlier.ReplyTo == thread) {
				asked = []string{earlier.Author.Name}
			}
			onLine = onLine || (earlier.ID == thread && earlier.Path != "")
		}
	}
	for _, name := range asked {
		p.DropQuestions(func(q places.Question) bool { return q.For == name && q.Thread == thread })
		p.Questions = append(p.Questions, places.Question{Thread: thread, By: by.Name, For: name, OnLine: onLine})
	}
	p.Questions = p.Questions[max(len(p.Questions)-maxQuestions, 0):]
	return nil
}

// addressees are whom a new thread asks: the Place's owner or, if the owner began it, the reviewers and the human behind the agent or run.
func addressees(p *places.Place, by refs.Actor) []string {
	if by.Name != p.Owner {
		return []string{p.Owner}
	}
	names := slices.Clone(p.Reviewers)
	for _, r := range p.Reviews {
		if r.Author != by.Name {
			names = append(names, r.Author)
		}
	}
	if !by.Human() {
		names = append(names, cmp.Or(by.Owner, by.Name))
	}
	return names
}
