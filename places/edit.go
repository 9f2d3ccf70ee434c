package places

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

const maxReviewers = 50

// Edit is a change to a Place that leaves its commits alone. A zero field changes nothing.
type Edit struct {
	Title       string   `json:"title,omitempty"`
	Description *string  `json:"description,omitempty"`
	Draft       *bool    `json:"draft,omitempty"`
	Owner       string   `json:"owner,omitempty"`
	Request     []string `json:"request,omitempty"`   // reviewers
	Unrequest   []string `json:"unrequest,omitempty"` // reviewers who are no longer wanted
}

// Apply changes an open Place, and gives it a new target unless that is empty. Bad input for either changes nothing.
func (edit Edit) Apply(ctx context.Context, s *Store, by identity.Principal, name, target string) (Place, error) {
	if err := checkEdit(ctx, s, by, &edit); err != nil {
		return Place{}, err
	}
	if target != "" {
		if edit.Owner != "" { // the Jailer must judge the hand-over by the change that the new target gives
			return Place{}, fault.New(fault.Usage, "a Place cannot get a new target and a new owner at once").Hint("give --target first, and then --owner")
		}
		p, err := s.Find(name)
		if err != nil {
			return p, err
		}
		if _, err := applyEdit(ctx, s, by, &p, edit); err != nil { // a trial, on a copy
			return p, err
		}
		if p, err = s.Retarget(ctx, by, p.ID, target); err != nil {
			return p, err
		}
		name = p.ID
	}
	return s.Amend(ctx, by, name, func(p *Place) (Operation, error) { return applyEdit(ctx, s, by, p, edit) })
}

// checkEdit tidies the texts, and spells each name as its account does.
func checkEdit(ctx context.Context, s *Store, by identity.Principal, edit *Edit) error {
	texts := []jailer.Text{{What: "title", Value: edit.Title}}
	if err := checkTexts(texts); err != nil {
		return err
	}
	if edit.Title = chain.Title(edit.Title); edit.Title == "" && texts[0].Value != "" {
		return fault.New(fault.Invalid, "the title is blank").Hint("say in a few words what the Place is for")
	}
	if edit.Description != nil {
		description, err := chain.Text("description", *edit.Description)
		if err != nil {
			return err
		}
		edit.Description, texts = &description, append(texts, jailer.Text{What: "description", Value: description})
	}
	if err := CheckSecrets(ctx, s, by, texts...); err != nil {
		return err
	}
	if edit.Owner == "" && len(edit.Request)+len(edit.Unrequest) == 0 {
		return nil
	}
	if err := s.Repo.Snapshot().AtHome("hand a Place over or choose its reviewers"); err != nil {
		return err
	}
	if len(edit.Request) > maxReviewers {
		return errTooManyReviewers
	}
	var requested []string
	for _, name := range edit.Request {
		reviewer, err := localWriter(ctx, s, name)
		if err != nil {
			return err
		}
		requested = with(requested, reviewer.Name)
	}
	edit.Request = requested
	return nil
}

var errTooManyReviewers = fault.New(fault.Limit, "a Place can have up to %d reviewers", maxReviewers).Hint("drop some with --remove-reviewer")

// CheckSecrets refuses texts that the Jailer would refuse, for a caller that must know before it writes anything.
func CheckSecrets(ctx context.Context, s *Store, by identity.Principal, texts ...jailer.Text) error {
	objects := s.Repo.NewQuarantine()
	defer objects.Close()
	judged, err := s.Jailer.Judge(ctx, jailer.Push{At: s.Repo.Snapshot(), Objects: objects, Pusher: by.Pusher, Texts: texts})
	if err != nil {
		return err
	}
	if judged.Verdict != jailer.Promoted {
		return jailer.Refusal("the Jailer refused this", judged.Findings)
	}
	return nil
}

func localWriter(ctx context.Context, s *Store, name string) (identity.Profile, error) {
	if refs.PeerOf(name) != "" {
		return identity.Profile{}, fault.New(fault.Invalid, "%.100q would be an actor of another forge", jailer.Mask(name)).Hint("name a writer of this one, without an @")
	}
	return s.Directory.Writer(ctx, name)
}

// applyEdit returns an operation that lists only what has changed, and has no Kind if nothing has.
func applyEdit(ctx context.Context, s *Store, by identity.Principal, p *Place, edit Edit) (Operation, error) {
	if err := p.CheckOpen(""); err != nil {
		return Operation{}, err
	}
	if err := checkMayRevise(ctx, by, *p); err != nil {
		return Operation{}, err
	}
	var done Edit
	if edit.Title != "" && edit.Title != p.Title {
		p.Title, done.Title = edit.Title, edit.Title
	}
	if edit.Description != nil && *edit.Description != p.Description {
		p.Description, done.Description = *edit.Description, edit.Description
	}
	if edit.Draft != nil && *edit.Draft != p.Draft {
		p.Draft, done.Draft = *edit.Draft, edit.Draft
		if p.Draft {
			p.LeaveQueue(by.Name + " made it a draft")
		}
	}
	if edit.Owner != "" {
		owner, err := localWriter(ctx, s, edit.Owner)
		if err != nil {
			return Operation{}, err
		}
		if owner.Name != p.Owner {
			if err := handOver(ctx, s, by, p, owner); err != nil {
				return Operation{}, err
			}
			done.Owner = owner.Name
		}
	}
	if err := p.changeReviewers(edit, &done); err != nil {
		return Operation{}, err
	}
	if reflect.ValueOf(done).IsZero() {
		return Operation{}, nil
	}
	return Operation{Kind: KindEdit, Edit: &done}, nil
}

// changeReviewers asks again those who have reviewed already.
func (p *Place) changeReviewers(edit Edit, done *Edit) error {
	for _, typed := range edit.Unrequest {
		at := slices.IndexFunc(p.Reviewers, func(name string) bool { return strings.EqualFold(name, typed) })
		if at < 0 {
			return fault.New(fault.NotFound, "%.100q is no reviewer of %s", jailer.Mask(typed), p.Name).Hint("`place show {repo} %s` lists them", p.Name)
		}
		done.Unrequest = with(done.Unrequest, p.Reviewers[at])
	}
	p.Reviewers, p.Awaited = without(p.Reviewers, done.Unrequest...), without(p.Awaited, done.Unrequest...)
	for _, name := range edit.Request {
		if name == p.Owner && p.ByHand {
			return fault.New(fault.Invalid, "%s owns %s, and so cannot review it", name, p.Name).Hint("ask another writer")
		}
		if !slices.Contains(p.Awaited, name) {
			done.Request = append(done.Request, name)
		}
	}
	p.Reviewers, p.Awaited = with(p.Reviewers, done.Request...), with(p.Awaited, done.Request...)
	if len(p.Reviewers) > maxReviewers {
		return errTooManyReviewers
	}
	return nil
}
