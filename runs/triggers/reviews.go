package triggers

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/events"
)

// copyPrefix starts the name of the Place in which an agent reviews another.
const copyPrefix = "review-"

const reviewPrompt = `Review a change. The next message is an event of the forge, as JSON, whose "place" names the change. Your checkout is a copy of it.
Read it with: bailey place show "$BAILEY_REPO" PLACE, and bailey place diff "$BAILEY_REPO" PLACE. Look for mistakes, missing tests and risks, and run what you need to be sure.
Note each finding with: bailey place comment "$BAILEY_REPO" PLACE TEXT --path PATH --line N --pending. Then publish them all with: bailey place submit "$BAILEY_REPO" PLACE.
If you publish none, your last message is posted as your review. You can change nothing else, and your edits to files are thrown away.`

// reviews reports whether an event asks a configured agent for a run that may only comment.
func (t Trigger) reviews(event events.Event) bool {
	return t.configured() && event.Kind == events.ReviewRequested
}

// promptToReview keeps the owner's own words, which may say what to look for.
func (t Trigger) promptToReview() string {
	if t.Prompt == defaultPrompt {
		return reviewPrompt
	}
	return t.Prompt + "\n\n" + reviewPrompt
}

// isReviewCopy reports whether a Place was made for a review. Its checks and conflicts are the original's, and no reason to work in it.
func (e *Engine) isReviewCopy(p places.Place) (bool, error) {
	if p.ID == "" {
		return false, nil
	}
	current, err := e.repo.Runs.Overview.Current(p)
	return current.Run.Reviews, err
}

// dropReviewsOf discards the reviewers' copies of a Place that has closed, which also stops their runs.
func (e *Engine) dropReviewsOf(id string) {
	reviewed, err := e.repo.Places.Find(id)
	if err != nil || reviewed.State == places.Open || e.repo.Git.Snapshot().Follows() {
		return
	}
	copies, err := e.repo.Places.Select(math.MaxInt, func(p *places.Place) bool { return p.State == places.Open && strings.HasPrefix(p.Name, copyPrefix) })
	for _, p := range copies {
		err = errors.Join(err, e.dropIfCopy(p, reviewed))
	}
	if err != nil && e.ctx.Err() == nil {
		e.repo.Log.Warn("a reviewer's copy stays open", "of", reviewed.Name, "error", err)
	}
}

func (e *Engine) dropIfCopy(p, reviewed places.Place) error {
	current, err := e.repo.Runs.Overview.Current(p)
	if err != nil || !current.Run.Reviews || current.Run.FiredBy != reviewed.ID || p.Revision > 1 {
		return err
	}
	agent, err := e.repo.Keyring.Writer(e.ctx, p.Owner)
	if err != nil {
		return err
	}
	_, err = e.repo.Places.Discard(e.ctx, agent, p.ID, fmt.Sprintf("The Place that it reviews has been %s.", reviewed.State), p.Head.String())
	return err
}

// finishReview follows a run that has succeeded. It returns only an error that is worth another try.
func (e *Engine) finishReview(id string) error {
	err := e.publishReview(id)
	if err == nil || fault.KindOf(err) == fault.Internal && !refs.IsDamage(err) || errors.Is(err, refs.ErrStale) {
		return err
	}
	e.repo.Log.Warn("an agent's review was not published", "run", id, "error", err)
	return nil
}

// publishReview posts the agent's last words if it has posted nothing, so that no review ends in silence.
func (e *Engine) publishReview(id string) error {
	v, err := e.repo.Runs.Get(id)
	if err != nil || !v.Run.Reviews {
		return err
	}
	p, err := e.repo.Places.Find(v.Run.FiredBy)
	if err != nil || p.State != places.Open {
		return err
	}
	history, err := e.repo.Places.History(p)
	if err != nil {
		return err
	}
	by, err := e.repo.Keyring.Run(e.ctx, v.Run.Actor.Name, id, v.Run.Place)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(history.Comments, func(c places.PostedComment) bool { return c.Author.Run == id }) {
		return nil
	}
	words, err := e.repo.Runs.History().ClosingWords(v)
	if err != nil || words == "" {
		return err
	}
	comment, err := review.Prepare(e.ctx, e.repo.Places, by, p, v.Run.Base.String(), places.Comment{Text: words})
	if err != nil {
		return err
	}
	_, err = review.Publish(e.ctx, e.repo.Places, by, p.ID, []places.Comment{comment})
	return err
}
