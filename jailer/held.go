package jailer

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
)

const (
	maxHeldPerActor = 100
	maxReasonSize   = 16 << 10
)

// Stop records a push that was not promoted. If it is held, its objects are kept until it is decided.
func (p *Pushes) Stop(judged *Judgement, title string) (Record, error) {
	push := judged.push
	record := Record{
		ID: cmp.Or(push.ID, refs.NewID()), Time: time.Now().UTC(), Verdict: judged.Verdict, Actor: push.Pusher.Actor,
		Updates: refUpdates(push.Updates), Findings: judged.Findings, Seq: push.At.Seq(),
	}
	if record.Verdict != Held {
		p.dropUploads(record.Actor.Name, judged.lfs.uploaded, record.Time)
		for i, u := range record.Updates {
			record.Updates[i].Ref = judged.mask(u.Ref)
		}
		return record, p.store.save(record)
	}
	record.Title, record.Task, record.Places, record.LFS = title, push.Task, push.Places, judged.lfs.all
	record.Options = push.Options
	p.tryExpire()
	lock, _ := p.store.holding.LoadOrStore(actorTag(record.Actor), new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	defer lock.(*sync.Mutex).Unlock()
	if same, err := p.alreadyHeld(record); same.ID != "" || err != nil {
		return same, err
	}
	release, err := p.quota.ReserveFor(push.Objects, quota.Content)
	if err != nil {
		return Record{}, err
	}
	defer release()
	objects := p.store.objectsPath(record.ID)
	err = push.Objects.Keep(objects)
	if err == nil {
		err = p.store.save(record)
	}
	if err != nil && !errors.Is(err, durable.ErrUncertain) { // if uncertain, the record may be there after a restart
		err = errors.Join(err, os.RemoveAll(objects))
	}
	return record, err
}

// alreadyHeld finds an identical push that is already held, so that an agent's retries show only once. It also enforces the limit on held pushes.
func (p *Pushes) alreadyHeld(record Record) (Record, error) {
	actor := actorTag(record.Actor)
	waiting := p.store.list(func(l label) bool { return l.verdict == Held && l.actor == actor })
	for _, l := range waiting {
		other, _ := p.store.read(l.id) // one that cannot be read is of no use to a maintainer either
		if other.Verdict == Held && other.Title == record.Title && other.Task == record.Task && other.Options.equal(record.Options) && slices.Equal(other.Updates, record.Updates) {
			return other, nil
		}
	}
	if len(waiting) >= maxHeldPerActor {
		return Record{}, fault.New(fault.Limit, "this push would be held, and %d of yours already are, which is the limit", len(waiting)).
			Hint("ask a maintainer to promote or discard them")
	}
	return Record{}, nil
}

// Decide promotes a held push, once. promote must commit it under its ID.
func (p *Pushes) Decide(id, maintainer string, promote func(Record, *refs.Quarantine) error) (Record, error) {
	return p.decide(id, Promoted, maintainer, "", promote)
}

// Discard throws a held push away, and keeps the reason for its pusher.
func (p *Pushes) Discard(id, maintainer, reason string) (Record, error) {
	if len(reason) > maxReasonSize {
		return Record{}, fault.New(fault.Limit, "the reason is longer than the limit of %d KiB", maxReasonSize>>10).Hint("shorten it")
	}
	return p.decide(id, Discarded, maintainer, Mask(strings.TrimSpace(reason)), func(Record, *refs.Quarantine) error { return nil })
}

func (p *Pushes) decide(id string, verdict Verdict, maintainer, reason string, apply func(Record, *refs.Quarantine) error) (Record, error) {
	p.store.deciding.Lock()
	defer p.store.deciding.Unlock()
	now := time.Now()
	if err := p.expire(now); err != nil && slices.ContainsFunc(p.overdue(now), func(l label) bool { return l.id == id }) {
		return Record{}, err
	}
	if err := p.withHeld(id, apply); err != nil {
		return Record{}, err
	}
	record, err := p.store.saveDecision(id, verdict, maintainer, reason)
	p.dropUploads(record.Actor.Name, record.LFS, record.Time)
	return record, err
}

func (p *Pushes) withHeld(id string, use func(Record, *refs.Quarantine) error) error {
	record, err := p.findHeld(id)
	if err != nil {
		return err
	}
	objects, err := p.repo.OpenKept(p.store.objectsPath(id))
	if err != nil {
		return err
	}
	defer objects.Close()
	return use(record, objects)
}

func (p *Pushes) findHeld(id string) (Record, error) {
	record, err := p.find(id)
	if err != nil {
		return record, err
	}
	if record.DecidedBy == byExpiry || record.DecidedBy == byMove {
		gone := fault.New(fault.Conflict, "push %s expired, since no maintainer decided it in time", id)
		if record.DecidedBy == byMove {
			gone = fault.New(fault.Conflict, "push %s was discarded: %s", id, record.Reason)
		}
		if run := record.Actor.Run; run != "" {
			return record, gone.Hint("take the run's work into a checkout of the branch with `bailey run diff {repo} %s | git apply --3way`, commit and push it", run)
		}
		return record, gone.Hint("%s must fetch, and push again", record.Actor.Name)
	}
	if record.Verdict != Held {
		return record, fault.New(fault.Conflict, "push %s is not held: it was %s", id, record.Verdict).Hint("`push list {repo} --verdict held` shows those that wait")
	}
	return record, nil
}

// catchUp updates the records of held pushes that the ledger shows as promoted, as a crash can leave them.
func (p *Pushes) catchUp() error {
	held := p.HeldIDs()
	if len(held) == 0 {
		return nil
	}
	entries, err := p.index.find(held...)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := p.store.saveDecision(entry.Push, Promoted, entry.Actor.Name, ""); err != nil && !refs.IsDamage(err) {
			return err
		}
	}
	return nil
}

// HeldLFS returns the LFS objects that held pushes point to.
func (p *Pushes) HeldLFS() (map[lfs.OID]bool, error) {
	oids := map[lfs.OID]bool{}
	for _, l := range p.store.held() {
		record, err := p.store.read(l.id)
		if err != nil {
			return nil, err
		}
		for _, oid := range record.LFS {
			oids[oid] = true
		}
	}
	return oids, nil
}

// dropUploads removes the LFS uploads of a decided push, except those that a held push needs. Any that it fails to remove expire later.
func (p *Pushes) dropUploads(actor string, oids []lfs.OID, sentBy time.Time) {
	if len(oids) == 0 {
		return
	}
	needed, err := p.HeldLFS()
	for _, oid := range oids {
		if err == nil && !needed[oid] {
			p.repo.LFS().Drop(actor, oid, sentBy)
		}
	}
}
