package places

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/identity"
	"github.com/bailey-forge/bailey/places/internal/chain"
	"github.com/bailey-forge/bailey/refs"
)

// Push is ref updates that enter together, or not at all.
type Push struct {
	Updates []refs.Update
	Objects *refs.Quarantine
	Title   string // for the Places that it opens or revises
	Task    string // the ID of one that their promotion closes
	jailer.PlaceOptions
}

// Outcome is what became of a push.
type Outcome struct {
	ID       string // empty if the push changed nothing
	Verdict  jailer.Verdict
	Findings []jailer.Finding
	Places   []Place // that it opened, revised or discarded
	Imported bool
}

// pushRequest is a push, or a command that works like one.
type pushRequest struct {
	Push
	kind string
	by   identity.Principal

	owner     string         // of a Place that it opens, if not the caller
	copied    bool           // as in [CreateOptions]
	byRuns    bool           // as in [CreateOptions]
	credited  []string       // the contributors of the Places that it copies
	reason    string         // for a Place that it discards
	restoring *Place         // reopened instead of opening a new Place
	held      *jailer.Record // the held push that it releases
	releaser  refs.Actor     // the maintainer who releases it
	suggested *Suggested     // set if the new head applies a suggestion
	rebased   *rebased       // set if the forge made the new head
	pick      *pick          // set if the new Place is a backport or a revert

	// A push that was first made on another forge keeps its ID, and those of its Places, by ref.
	id  string
	ids map[string]string
}

// Push has the Jailer judge a push. If it is promoted, each branch in it opens, revises or discards a Place.
// A push that is held or discarded is no error: the Outcome says so.
func (s *Store) Push(ctx context.Context, by identity.Principal, push Push) (Outcome, error) {
	push.Updates = slices.DeleteFunc(slices.Clone(push.Updates), func(u refs.Update) bool { return u.Old == u.New })
	if len(push.Updates) == 0 {
		return Outcome{Verdict: jailer.Promoted}, nil
	}
	if (push.Title != "" || push.Task != "" || push.PlaceOptions != jailer.PlaceOptions{}) && !s.revisesPlace(by, push.Updates) {
		return Outcome{}, fault.New(fault.Invalid, "the push options describe a Place, and this push opens or revises none").
			Hint("push without them; `task close {repo} ID` closes a task")
	}
	if err := s.linkTask(by, &push.Task); err != nil {
		return Outcome{}, err
	}
	if err := s.linkClaim(by, &push); err != nil {
		return Outcome{}, err
	}
	outcome, err := chain.Retry(func() (Outcome, error) { return s.apply(ctx, pushRequest{Push: push, kind: KindPush, by: by}) })
	if err == nil && push.Target != "" {
		s.Restack(ctx)
	}
	return outcome, err
}

// revisesPlace reports whether some update gives a Place a head, as opposed to moving a tag or a protected branch.
func (s *Store) revisesPlace(by identity.Principal, updates []refs.Update) bool {
	at := s.Repo.Snapshot()
	trunk, rules := cmp.Or(importedTrunk(at, by, updates), at.Trunk()), s.PolicyAt(at)
	return slices.ContainsFunc(updates, func(u refs.Update) bool {
		branch, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		return isBranch && !u.New.IsZero() && branch != trunk && !rules.Protects(branch)
	})
}

// linkTask checks that the caller may link a Place to a task, and normalizes its ID. An empty ID passes.
func (s *Store) linkTask(by identity.Principal, id *string) error {
	if *id == "" {
		return nil
	}
	task, err := s.Tasks.Link(by, *id)
	*id = task.ID
	return err
}

// linkClaim gives a run's Place the task that the run has claimed, since its result has no push options.
func (s *Store) linkClaim(by identity.Principal, push *Push) error {
	if by.Run == "" || push.Task != "" {
		return nil
	}
	p, err := s.Find(strings.TrimPrefix(push.Updates[0].Ref, refs.Heads))
	if err != nil || p.Task != "" {
		return nil //nolint:nilerr // the push itself says what is wrong with its Place
	}
	push.Task, err = s.Tasks.ClaimedIn(by.Run)
	return err
}

// IsImport reports whether these updates would be an import, which the rules about content skip.
func (s *Store) IsImport(by identity.Principal, updates []refs.Update) bool {
	return importedTrunk(s.Repo.Snapshot(), by, updates) != ""
}

// importedTrunk names the trunk if this is a maintainer's push into a repository with no branches,
// or the one that first brings the trunk.
func importedTrunk(at *refs.Snapshot, by identity.Principal, updates []refs.Update) string {
	if !by.Maintainer || !at.TrunkTip().IsZero() {
		return ""
	}
	var branches []string
	for _, u := range updates {
		if branch, ok := strings.CutPrefix(u.Ref, refs.Heads); ok && !u.New.IsZero() {
			branches = append(branches, branch)
		}
	}
	switch {
	case slices.Contains(branches, at.Trunk()):
		return at.Trunk()
	case slices.Contains(branches, "master") && !at.TrunkChosen():
		return "master"
	case len(branches) == 0:
		return ""
	}
	for range at.Under(refs.Heads) {
		return ""
	}
	if at.TrunkChosen() {
		return at.Trunk()
	}
	return branches[0]
}

// apply has the Jailer judge a request, and commits it. It returns [refs.ErrStale] if another transaction came first.
func (s *Store) apply(ctx context.Context, m pushRequest) (Outcome, error) {
	branches := make([]string, len(m.Updates))
	for i, u := range m.Updates {
		if branch, ok := strings.CutPrefix(u.Ref, refs.Heads); ok {
			branches[i] = branch
		}
	}
	at, open, err := s.index.Named(branches...)
	if err != nil {
		return Outcome{}, err
	}
	current := map[string]Place{}
	for i, p := range open {
		if p != nil {
			current[m.Updates[i].Ref] = *p
		}
	}
	if err := s.dropAmbiguousIDs(&m); err != nil {
		return Outcome{}, err
	}
	push, err := m.prepare(ctx, at, current)
	if err != nil {
		return Outcome{}, err
	}
	targets, err := targetsOf(s, at, &m, current)
	if err != nil {
		return Outcome{}, err
	}
	for i, u := range push.Updates {
		push.Updates[i].Target = targets[u.Ref].head()
	}
	if m.suggested != nil {
		if err := m.suggested.judge(ctx, s, push); err != nil {
			return Outcome{}, err
		}
	}
	judged, err := s.Jailer.Judge(ctx, push)
	if err != nil {
		return Outcome{}, err
	}
	tx := refs.Transaction{Kind: m.kind, Actor: m.by.Actor, Receipt: m.by.Receipt}
	var released []string
	switch {
	case m.held != nil:
		tx.Push, tx.Actor, released = m.held.ID, m.releaser, judged.Release()
	case m.kind == KindPush:
		tx.Push = cmp.Or(m.id, refs.NewID())
	}
	if judged.Verdict != jailer.Promoted {
		return s.refuse(ctx, m, judged)
	}
	if push.Trunk != "" {
		tx.Kind = KindImport
	}
	outcome := Outcome{ID: tx.Push, Verdict: jailer.Promoted, Imported: push.Trunk != ""}
	r := recorder{pushRequest: m, store: s, push: push, id: tx.Push, released: released, targets: targets}
	reopened := map[string]bool{}
	for _, u := range m.Updates {
		branch, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		p, isPlace := current[u.Ref]
		if isBranch && (branch == at.Trunk() || judged.Protects(branch)) {
			undone, err := Reopening(ctx, s, at, m.Objects, m.by, u, reopened)
			if err != nil {
				return Outcome{}, err
			}
			tx.Updates = append(tx.Updates, undone...)
		}
		if !isBranch || (!isPlace && (u.New.IsZero() || judged.Protects(branch))) {
			continue
		}
		update, err := r.record(ctx, &p, u)
		if err != nil {
			return Outcome{}, err
		}
		tx.Updates, outcome.Places = append(tx.Updates, update), append(outcome.Places, p)
	}
	_, err = s.Jailer.Commit(ctx, judged, tx)
	return outcome, err
}

// refuse records a push that was held or discarded. For any other request that is an error.
func (s *Store) refuse(ctx context.Context, m pushRequest, judged *jailer.Judgement) (Outcome, error) {
	if m.kind != KindPush {
		return Outcome{}, jailer.Refusal("the Jailer refuses this", judged.Findings)
	}
	record, err := s.Jailer.Pushes.Stop(judged, m.Title)
	if err == nil && record.Verdict == jailer.Held {
		noteHeld(ctx, s, record)
	}
	return Outcome{ID: record.ID, Verdict: judged.Verdict, Findings: judged.Findings}, err
}

// prepare checks that the updates fit the refs as they are, and gathers what the Jailer must know.
func (m *pushRequest) prepare(ctx context.Context, at *refs.Snapshot, current map[string]Place) (push jailer.Push, err error) {
	if err := m.checkUpdates(at); err != nil {
		return push, err
	}
	push = jailer.Push{At: at, Objects: m.Objects, Pusher: m.by.Pusher, Task: m.Task, Options: m.PlaceOptions, ID: m.id, Places: m.ids,
		Texts: []jailer.Text{{What: "title", Value: m.Title}, {What: "reason", Value: m.reason}}}
	if m.kind == KindPush {
		push.Trunk = importedTrunk(at, m.by, m.Updates)
	}
	if err := checkTexts(push.Texts); err != nil {
		return push, err
	}
	if m.Description, err = chain.Text("description", m.Description); err != nil {
		return push, err
	}
	push.Texts = append(push.Texts, jailer.Text{What: "description", Value: m.Description})
	for _, u := range m.Updates {
		update := jailer.Update{Update: u}
		p, isPlace := current[u.Ref]
		if m.restoring != nil {
			p, isPlace = *m.restoring, true
		}
		switch {
		case m.rebased != nil: // whose caller has been checked
			if p.tip != m.rebased.seen {
				return push, refs.ErrStale
			}
			push.Pusher, update.Waivers = m.rebased.author, p.Waivers
		case isPlace:
			update.Waivers = p.Waivers
			if allowed, err := m.by.MayRevise(ctx, p.Name, p.Owner); err != nil {
				return push, err
			} else if !allowed {
				update.ForeignOwner = p.Owner
			}
		case u.Old.IsZero() && m.by.MayName != nil && strings.HasPrefix(u.Ref, refs.Heads):
			if err := m.by.MayName(strings.TrimPrefix(u.Ref, refs.Heads)); err != nil {
				return push, err
			}
		case !u.Old.IsZero() && !m.by.Maintainer:
			update.ForeignOwner = "the maintainers" // a branch that the policy once protected
		}
		push.Updates = append(push.Updates, update)
	}
	return push, nil
}

func (m *pushRequest) checkUpdates(at *refs.Snapshot) error {
	seen := map[string]bool{}
	for _, u := range m.Updates {
		if err := jailer.CheckRefName(u.Ref); err != nil {
			return err
		}
		if seen[u.Ref] {
			return fault.New(fault.Invalid, "the push updates %s twice", u.Ref).Hint("name each ref once")
		}
		seen[u.Ref] = true
		now := at.Get(u.Ref)
		name, isBranch := strings.CutPrefix(u.Ref, refs.Heads)
		if isBranch && now.IsZero() && !at.Get(RefPrefix+name).IsZero() {
			return fault.New(fault.Conflict, "%s is the ID of a Place, so links to a branch of that name would show that Place", name).Hint("choose another name")
		}
		switch {
		case now == u.Old || strings.HasPrefix(u.Ref, refs.Hidden): // which the Jailer refuses
		case m.held != nil:
			moved := fault.New(fault.Conflict, "%s has moved since the push was held", u.Ref)
			if run := m.held.Actor.Run; run != "" { // which has ended, and left no clone to push from
				return moved.Hint("take the run's work into a checkout of the branch with `bailey run diff {repo} %s | git apply --3way`, "+
					"commit and push it; then discard this push with `push discard {repo} %s`", run, m.held.ID)
			}
			return moved.Hint("discard it with `push discard {repo} %s`; %s can then fetch and push again", m.held.ID, m.held.Actor.Name)
		case m.kind == KindDiscard || m.kind == KindUpdate || m.kind == KindApplySuggestion:
			return refs.ErrStale
		case m.pick != nil:
			return fault.New(fault.Conflict, "the Place %s for this %s is open already", name, m.pick.verb).
				Hint("promote it, or begin again after `place discard {repo} %s`", name)
		case m.kind != KindPush:
			return fault.New(fault.Conflict, "the branch %s already exists", name).Hint("choose another name, or discard the Place that has it")
		default:
			return fault.New(fault.Conflict, "%s moved while you were pushing", u.Ref).Hint("fetch, then push again")
		}
	}
	return at.CheckRoom(m.Updates)
}
