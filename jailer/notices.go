package jailer

import (
	"slices"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// noticeFor is how long a pusher is reminded of a held push that was discarded.
const noticeFor = 7 * 24 * time.Hour

// Notices lists an actor's held pushes that were discarded recently without their being told, newest first.
// A pusher is told to wait when a push is held, so without a notice they would wait for ever.
func (p *Pushes) Notices(actor refs.Actor) ([]Record, error) {
	records, err := p.unnotified(actor, func(refSummary) bool { return true })
	return slices.DeleteFunc(records, func(r Record) bool { return time.Since(r.Decided) > noticeFor }), err
}

// TakeNotices returns the discarded held pushes that an actor must hear of as they push to the same refs. It returns each only once.
func (p *Pushes) TakeNotices(actor refs.Actor, updates []refs.Update) ([]Record, error) {
	records, err := p.unnotified(actor, func(d refSummary) bool {
		return slices.ContainsFunc(updates, func(u refs.Update) bool { return d.touches(u.Ref) })
	})
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		err := p.store.edit(record.ID, func(r *Record) bool {
			r.Unnotified = false
			return true
		})
		if err != nil {
			return records, err
		}
	}
	return records, nil
}

func (p *Pushes) unnotified(actor refs.Actor, fits func(refSummary) bool) ([]Record, error) {
	tag := actorTag(actor)
	return p.pending(func(l label) bool { return l.verdict == Discarded && l.actor == tag }, fits)
}

// StoppedAt lists the pushes to a ref that are held, or were discarded without their pusher being told yet, newest first.
func (p *Pushes) StoppedAt(ref string) ([]Record, error) {
	return p.pending(func(l label) bool { return l.verdict != Promoted }, func(d refSummary) bool { return d.touches(ref) })
}

// Stopped is [Pushes.StoppedAt] for all refs.
func (p *Pushes) Stopped() ([]Record, error) {
	return p.pending(func(l label) bool { return l.verdict != Promoted }, func(refSummary) bool { return true })
}

// pending reads the records that match, among those that are held or whose pusher has yet to hear that they were discarded.
func (p *Pushes) pending(matchLabel func(label) bool, matchRefs func(refSummary) bool) ([]Record, error) {
	p.tryExpire()
	labels := slices.DeleteFunc(p.store.list(matchLabel), func(l label) bool {
		d := p.store.refSummary(l)
		return len(d.updates) == 0 || !matchRefs(d)
	})
	records, err := p.store.readAll(labels, len(labels))
	return slices.DeleteFunc(records, func(r Record) bool { return r.Verdict != Held && !r.Unnotified }), err
}
