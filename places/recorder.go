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
	store    *Store
	push     jailer.Push
	id       string
	released []string
	targets  map[string]target // by ref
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
	case r.rebased != nil:
		op.Kind, op.Revises = KindUpdate, true
		if err := r.rebase(ctx, p, u); err != nil {
			return refs.Update{}, err
		}
	default:
		if p.ID == "" {
			name := strings.TrimPrefix(u.Ref, refs.Heads)
			op.Kind = KindOpen
			*p = Place{ID: refs.NewID(), Name: name, Title: name, Owner: cmp.Or(r.owner, r.by.Name), State: Open, Created: time.Now().UTC()}
			if id := r.ids[u.Ref]; id != "" && r.push.At.Get(RefPrefix+id).IsZero() {
				p.ID = id
			}
		}
		op.Revises, op.Options = true, r.PlaceOptions
		if r.Target != "" {
			op.Options.Target = r.targets[u.Ref].name(r.push.At)
		}
		if r.suggested != nil {
			r.suggested.note(p, &op)
		}
		if err := r.revise(ctx, p, u); err != nil {
			return refs.Update{}, err
		}
	}
	return p.Record(r.push.At, r.Objects, r.by, op)
}

func (r *recorder) revise(ctx context.Context, p *Place, u refs.Update) (err error) {
	t, before, baseBefore := r.target(u.Ref), p.Head, p.Base
	if p.Queued != nil && p.Queued.Unattended {
		p.LeaveQueue(r.by.Name + " pushed a new revision, which must pass its own checks first")
	} else {
		p.LeaveQueue(r.by.Name + " pushed a new revision, which a maintainer must promote again")
	}
	if _, err := p.move(ctx, r.store, r.Objects, t, u.New); err != nil {
		return err
	}
	p.Revision, p.ByAgent = p.Revision+1, p.ByAgent || !r.by.Human()
	p.Copied = p.Copied || r.copied || (r.kind == KindOpen && p.Head != p.Base)
	p.ByHand = p.ByHand || ((r.by.Run == "" || (r.kind == KindOpen && !r.byRuns)) && p.Head != p.Base) // a run that opens a Place did not write what is in it
	p.Task, p.Description = cmp.Or(r.Task, p.Task), cmp.Or(r.Description, p.Description)
	if r.Draft != nil {
		p.Draft = *r.Draft
	}
	p.Credit(r.credited...)
	if r.kind != KindOpen || p.Head != p.Base { // opening an empty Place for another is no work on it
		p.Credit(r.by.Name)
	}
	p.addAuthors(r.by.Name)
	if r.pick != nil {
		p.inherit(&r.pick.source)
		p.Credit(r.pick.source.Contributors()...)
	}
	waiver := jailer.Waiver{Trunk: t.head(), Old: u.Old, New: u.New, Released: r.released, Imported: r.push.Trunk != ""}
	if r.by.Maintainer && r.pick == nil { // asking for a backport is no consent to what is in it
		waiver.Maintainer = r.by.Name
	}
	p.waive(waiver)
	title := r.Title
	if title == "" && (p.Title == p.Name || r.dropsTitle(p, before, baseBefore)) {
		title, err = r.firstSubject(u.New, p.Base)
	}
	p.Title = cmp.Or(chain.Title(title), p.Title)
	return err
}

// rebase records a head that the forge made.
func (r *recorder) rebase(ctx context.Context, p *Place, u refs.Update) error {
	p.Copied = p.Copied || p.OnlyImported() // still nobody has proposed it
	same, err := p.move(ctx, r.store, r.Objects, r.rebased.target, u.New)
	if err != nil {
		return err
	}
	p.Revision++
	if !same || !r.rebased.keepQueued {
		p.LeaveQueue(r.by.Name + " rebased it, and a maintainer must promote the new revision")
	}
	for _, other := range r.rebased.objections {
		p.inheritObjections(other)
	}
	return nil
}

func (p *Place) addAuthors(names ...string) {
	for _, name := range names {
		if !slices.Contains(p.Authors, name) {
			p.Authors = append(slices.Clip(p.Authors), name)
		}
	}
}

// dropsTitle reports whether a revision rewrites the history from which the title was guessed.
func (r *recorder) dropsTitle(p *Place, before, base object.ID) bool {
	if forward, err := r.Objects.History().Reaches(p.Head, before); forward || err != nil {
		return false
	}
	guessed, _ := r.firstSubject(before, base) // without it the title stays
	return chain.Title(guessed) == p.Title
}

// target is that of a branch after the push, which may be the import that brings the trunk.
func (r *recorder) target(ref string) target {
	for _, u := range r.Updates {
		if u.Ref == refs.Heads+r.push.Trunk {
			return target{tip: u.New}
		}
	}
	return r.targets[ref]
}

func (r *recorder) firstSubject(head, base object.ID) (string, error) {
	commits, err := r.Objects.History().Range(head, base)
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
