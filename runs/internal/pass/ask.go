package pass

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/output"
)

const (
	// askVerb is a wait for the event "answer" that says what it wants to know.
	askVerb     = "ask"
	maxQuestion = maxShownCommand
)

func cleanQuestion(typed string) (string, error) {
	question := strings.TrimSpace(typed)
	switch {
	case question == "":
		return "", fault.New(fault.Usage, "the question is empty").Hint("say what you need to know")
	case len(question) > maxQuestion || !utf8.ValidString(question):
		return "", fault.New(fault.Limit, "the question must be text, up to the limit of %d KiB", maxQuestion>>10).Hint("put the details in a comment on the Place")
	case jailer.Mask(question) != question:
		return "", fault.New(fault.Denied, "the question holds a secret, and every reader of the repository would see it").Hint("take the credential out")
	}
	return question, nil
}

// Asker gives `bailey ask` as a function, or nil unless the context is that of a call from a harness.
// A script has no turn at whose end it could fall asleep.
func Asker(ctx context.Context) func(question string) error {
	p, inRun := ctx.Value(passKey{}).(*Pass)
	if !inRun || p.agent == nil {
		return nil
	}
	return func(typed string) error {
		question, err := cleanQuestion(typed)
		if err != nil {
			return err
		}
		return p.agent.pauseAfterTurn(&journal.Pause{Event: journal.AnswerEvent, Question: p.env.Jailer.Mask(question)})
	}
}

var (
	questionMark = regexp.MustCompile(`\?[*_"')”]*(\s|$)|？`)
	listItem     = regexp.MustCompile(`^([-*+•]|\w[.)])\s`)
)

// closingQuestion is the question that a message ends with, with any choices that are listed after it. It may be empty.
func closingQuestion(message string) string {
	paragraphs := strings.Split(strings.TrimSpace(message), "\n\n")
	for i, paragraph := range slices.Backward(paragraphs) {
		if paragraph = strings.TrimSpace(paragraph); strings.HasSuffix(paragraph, "```") {
			break
		}
		if questionMark.MatchString(paragraph) {
			return output.Cut(strings.TrimSpace(strings.Join(paragraphs[i:], "\n\n")), maxQuestion)
		}
		if !listItem.MatchString(paragraph) {
			break
		}
	}
	return ""
}

// lastQuestion is what an agent that has delivered nothing ended by asking.
func (p *Pass) lastQuestion(outcome journal.Outcome) string {
	if p.agent == nil || p.run.Reviews || outcome.Push != "" || !outcome.Commit.IsZero() {
		return ""
	}
	p.chain.Lock()
	steps := p.chain.Replay.Steps
	p.chain.Unlock()
	words, _ := ClosingWords(p.env.Git, steps) // a transcript that cannot be read must not keep the run from ending
	return closingQuestion(words)
}
