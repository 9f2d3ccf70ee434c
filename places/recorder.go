package places

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxTextBytes = 4096
	maxWaivers   = 32
)

// recorder writes what an accepted push does to each Place.
type recorder struct {
	pushRequest
	push     jailer.Push
	id       string
	released []string
}

// record changes p, which is zero if the branch is no Place yet.
func (r *recorder) record(ctx context.Context, p *Place, u refs.Update) (refs.Update, error) {
	op := Operation{Kind: KindPush, Push: r.id}
	switch {
	case r.restoring != nil:
		*p, op.Kind = *r.restoring, KindRestore
		p.State, p.ClosedBy, p.Reason = Open, "", ""
	case u.New.IsZero():
		op.Kind = KindDiscard
		if r.by.Human() && r.by.Name != p.Owner {
			p.Stop(p.Head)
		}
		p.discard(r.by.Name, r.reason)
	default:
		if p.ID == "" {
			name := strings.TrimPrefix(u.Ref, refs.Heads)
			op.Kind = KindOpen
			*p = Place{ID: refs.NewID(), Name: name, Title: name, Owner: cmp.Or(r.owner, r.by.Name), State: Open, Created: time.Now().UTC()}
			if id := r.ids[u.Ref]; id != "" && r.push.At.Get(RefPrefix+id).IsZero() {
				p.ID = id
			}
		}
		op.Revises = true
		if err := r.revise(ctx, p, u); err != nil {
			return refs.Update{}, err
		}
	}
	return p.Record(r.push.At, r.Objects, r.by, op)
}

func (r *recorder) revise(ctx context.Context, p *Place, u refs.Update) (err error) {
	trunk, before, baseBefore := r.trunk(), p.Head, p.Base
	if p.Base, err = r.Objects.History().MergeBase(u.New, trunk); err != nil {
		return err
	}
	p.Head, p.Revision, p.ByAgent = u.New, p.Revision+1, p.ByAgent || !r.by.Human()
	p.Copied = p.Copied || r.copied || (r.kind == KindOpen && p.Head != p.Base)
	p.ByHand = p.ByHand || ((r.by.Run == "" || (r.kind == KindOpen && !r.byRuns)) && p.Head != p.Base) // a run that opens a Place did not write what is in it
	p.Task, p.Checked = cmp.Or(r.Task, p.Task), Checked{}
	p.LeaveQueue(r.by.Name + " pushed a new revision, which a maintainer must promote again")
	if err := p.carryReviews(ctx, r.Objects, before, trunk); err != nil {
		return err
	}
	if !slices.Contains(p.Authors, r.by.Name) {
		p.Authors = append(slices.Clip(p.Authors), r.by.Name)
	}
	waiver := jailer.Waiver{Trunk: trunk, Old: u.Old, New: u.New, Released: r.released, Imported: r.push.Trunk != ""}
	if r.by.Maintainer {
		waiver.Maintainer = r.by.Name
	}
	p.waive(waiver)
	title := r.Title
	if title == "" && (p.Title == p.Name || r.dropsTitle(p, before, baseBefore)) {
		title, err = r.firstSubject(u.New, trunk)
	}
	p.Title = cmp.Or(chain.Title(title), p.Title)
	return err
}

// dropsTitle reports whether a revision rewrites the history from which the title was guessed.
func (r *recorder) dropsTitle(p *Place, before, base object.ID) bool {
	if forward, err := r.Objects.History().Reaches(p.Head, before); forward || err != nil {
		return false
	}
	guessed, _ := r.firstSubject(before, base) // without it the title stays
	return chain.Title(guessed) == p.Title
}

// trunk is where the trunk is after the push.
func (r *recorder) trunk() object.ID {
	for _, u := range r.Updates {
		if u.Ref == refs.Heads+r.push.Trunk {
			return u.New
		}
	}
	return r.push.At.TrunkTip()
}

func (r *recorder) firstSubject(head, trunk object.ID) (string, error) {
	commits, err := r.Objects.History().Range(head, trunk)
	if len(commits) == 0 {
		return "", err
	}
	first, err := object.ReadCommit(r.Objects, commits[0])
	if !utf8.ValidString(first.Subject()) {
		return "", err // the Place's name is a better title than a garbled one
	}
	return jailer.Mask(first.Subject()), err // nothing scanned it, if it was imported
}

// waive remembers what a maintainer pushed or released, so that the Jailer does not hold it again at promotion.
func (p *Place) waive(w jailer.Waiver) {
	if w.Maintainer == "" && len(w.Released) == 0 {
		return
	}
	p.Waivers = slices.Clone(p.Waivers)
	if last := len(p.Waivers) - 1; last >= 0 && onlyPushed(w) && onlyPushed(p.Waivers[last]) &&
		p.Waivers[last].Maintainer == w.Maintainer && p.Waivers[last].New == w.Old {
		w.Old, p.Waivers = p.Waivers[last].Old, p.Waivers[:last]
	}
	p.Waivers = append(p.Waivers, w)
	p.Waivers = p.Waivers[max(len(p.Waivers)-maxWaivers, 0):]
}

func onlyPushed(w jailer.Waiver) bool { return !w.Imported && len(w.Released) == 0 }

func checkTexts(texts []jailer.Text) error {
	for _, text := range texts {
		if len(text.Value) > maxTextBytes {
			return fault.New(fault.Limit, "the %s is longer than the limit of %d bytes", text.What, maxTextBytes).Hint("shorten it")
		}
		if err := chain.CheckUTF8(text.What, text.Value); err != nil {
			return err
		}
	}
	return nil
}
