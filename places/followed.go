package places

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
)

// homeOnly are the operations that decide what lands, and so are never a follower's.
var homeOnly = []string{KindApprove, KindDismiss, KindCheck, KindQueue, KindDequeue}

// Remote reports whether the Place is another forge's. Its code runs and lands only on a maintainer's word.
func (p *Place) Remote() bool { return refs.PeerOf(p.Owner) != "" }

// MapNames implements [refs.NameMapper].
func (op *Operation) MapNames(t refs.NameMap) {
	p := &op.Place
	if p.Title == p.Name {
		p.Title = t.Place(p.Name)
	}
	op.Actor, op.Dismissed = t.Actor(op.Actor), t.Name(op.Dismissed)
	p.Name, p.Owner, p.ClosedBy = t.Place(p.Name), t.Name(p.Owner), t.Name(p.ClosedBy)
	for i, name := range p.Authors {
		p.Authors[i] = t.Name(name)
	}
	for i, w := range p.Waivers {
		p.Waivers[i].Maintainer = t.Name(w.Maintainer)
	}
	for i, r := range p.Reviews {
		// No other forge can say that a human of this one has approved.
		p.Reviews[i].Author, p.Reviews[i].Human = t.Name(r.Author), r.Human && refs.PeerOf(r.Author) != t.Alias
	}
	if p.Queued != nil {
		p.Queued.By = t.Actor(p.Queued.By)
	}
}

// Keep names the refs that stay local on a follower for the sake of a Place's chain: a branch goes
// with its chain, and an open Place that the home has not let in stays here to be revised.
func (b *Book) Keep(ref string, waiting bool, home *refs.Snapshot) ([]string, error) {
	tip := b.repo.Snapshot().Get(ref)
	if !strings.HasPrefix(ref, refPrefix) || tip.IsZero() {
		return nil, nil
	}
	op, err := readOperation(b.repo, tip)
	branch := refs.Heads + op.Place.Name
	if err != nil || op.Place.State != Open {
		return nil, err
	}
	unheardOf := home.Get(ref).IsZero() && home.Get(branch).IsZero() && home.Get(refs.Heads+b.repo.Snapshot().Home().Alias+"/"+op.Place.Name).IsZero()
	if waiting || unheardOf {
		return []string{ref, branch}, nil
	}
	return nil, nil
}

// Remarks lists the links of a Place's chain that hold a comment, oldest first.
func Remarks(src object.Source, u refs.Update) (links []object.ID, ids []string, err error) {
	ops, err := OperationsOf(src, refs.Update{Ref: u.Ref, New: u.New})
	for _, op := range ops {
		if op.Comment != nil {
			links, ids = append(links, op.Place.tip), append(ids, op.Comment.ID)
		}
	}
	return links, ids, err
}

// DropsRemarks reports whether an update replaces a Place's chain by one that lacks some of its comments.
func DropsRemarks(src object.Source, u refs.Update) bool {
	_, had, _ := Remarks(src, refs.Update{Ref: u.Ref, New: u.Old}) // what cannot be read cannot be sent either
	_, has, _ := Remarks(src, u)
	slices.Sort(has)
	return slices.ContainsFunc(had, func(id string) bool {
		_, found := slices.BinarySearch(has, id)
		return !found
	})
}
