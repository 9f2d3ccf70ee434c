package jailer

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// noticeFor is how long a pusher is reminded of a held push that was discarded.
const noticeFor = 7 * 24 * time.Hour

// WhyDiscarded says who discarded a held push and why, as in "discarded by ada: use the shared workflow".
func (r Record) WhyDiscarded() string {
	words := "discarded"
	if r.DecidedBy != byExpiry && r.DecidedBy != byMove {
		words += " by " + r.DecidedBy
	}
	if r.Reason != "" {
		words += ": " + r.Reason
	}
	return words
}

// Notices lists an actor's held pushes that were lately discarded, and of which no push has told them yet, newest first.
// They were told that they need not push again, so they would otherwise wait for ever.
func (p *Pushes) Notices(actor refs.Actor) ([]Record, error) {
	records, err := p.untold(actor, func(digest) bool { return true })
	return slices.DeleteFunc(records, func(r Record) bool { return time.Since(r.Decided) > noticeFor }), err
}

// TakeNotices returns the discarded held pushes that an actor must hear of as they push to the same refs. It returns each only once.
func (p *Pushes) TakeNotices(actor refs.Actor, updates []refs.Update) ([]Record, error) {
	records, err := p.untold(actor, func(d digest) bool {
		return slices.ContainsFunc(updates, func(u refs.Update) bool { return d.touches(u.Ref) })
	})
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		err := p.docket.edit(record.ID, func(r *Record) bool {
			r.Untold = false
			return true
		})
		if err != nil {
			return records, err
		}
	}
	return records, nil
}

func (p *Pushes) untold(actor refs.Actor, fits func(digest) bool) ([]Record, error) {
	tag := actorTag(actor)
	return p.unsettled(func(l label) bool { return l.verdict == Discarded && l.actor == tag }, fits)
}

// StoppedAt lists the pushes to a ref that are held, or were discarded without their pusher being told yet, newest first.
func (p *Pushes) StoppedAt(ref string) ([]Record, error) {
	return p.unsettled(func(l label) bool { return l.verdict != Promoted }, func(d digest) bool { return d.touches(ref) })
}

// unsettled reads the records that fit, of those that are held or untold.
func (p *Pushes) unsettled(labelFits func(label) bool, digestFits func(digest) bool) (records []Record, err error) {
	p.expireInPassing()
	for _, l := range p.docket.list(labelFits) {
		if d := p.docket.digest(l); len(d.updates) == 0 || !digestFits(d) {
			continue
		}
		record, err := p.docket.readForList(l.id)
		if err != nil {
			return nil, err
		}
		if record.Verdict == l.verdict { // or else it has been decided or forgotten meanwhile
			records = append(records, record)
		}
	}
	return records, nil
}

// digest is what every push and every look at a Place asks of a record, and is therefore kept in memory.
// It is empty for a push that is neither held nor untold.
type digest struct {
	updates  []refs.Update
	fromPeer bool
}

func (d digest) touches(ref string) bool {
	return slices.ContainsFunc(d.updates, func(u refs.Update) bool { return u.Ref == ref })
}

// digest is empty for a record that cannot be read, too: one damaged record must not fail every push.
func (d *docket) digest(l label) digest {
	d.mu.Lock()
	known, ok := d.digests[l.id]
	d.mu.Unlock()
	if ok {
		return known
	}
	d.editing.Lock() // or an edit could fall between reading the record and remembering it
	defer d.editing.Unlock()
	record, err := d.read(l.id)
	if err != nil || record.ID == "" {
		return digest{}
	}
	if record.Verdict == Held || record.Untold {
		known = digest{record.Updates, refs.PeerOf(record.Actor.Name) != ""}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.labels[l.id] == record.label() {
		d.digests[l.id] = known
	}
	return known
}
