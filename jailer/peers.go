package jailer

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// ruleRefused is the rule of a finding that is no rule's: the work did not fit the repository as it stands.
const ruleRefused = "refused"

// Refuse records why a peer's work was not taken, as a discarded push, so that both forges can show it.
func (p *Pushes) Refuse(id string, actor refs.Actor, why string) error {
	return p.docket.save(Record{
		ID: id, Time: time.Now().UTC(), Verdict: Discarded, Actor: actor, Updates: []refs.Update{}, Seq: p.repo.Snapshot().Seq(),
		Findings: []Finding{{Rule: ruleRefused, Verdict: Discarded, Message: Mask(why)}},
	})
}

// StoppedFrom lists up to limit of a peer's pushes that were held or discarded, as they stand now, newest first.
func (p *Pushes) StoppedFrom(peer string, limit int) (records []Record, err error) {
	labels := p.labelsOf(peer)
	for _, l := range labels[:min(len(labels), limit)] {
		record, err := p.docket.readForList(l.id)
		if err != nil {
			return nil, err
		}
		if record.ID != "" { // or else it has been forgotten meanwhile
			records = append(records, record)
		}
	}
	return records, nil
}

// StoppedStamp changes whenever a push of a peer's is stopped or decided, and with each purge, which may edit the records.
// It reads no file.
func (p *Pushes) StoppedStamp(peer string) uint32 {
	latestPurge := p.repo.Snapshot().Get(PurgedRef)
	stamp := binary.BigEndian.Uint32(latestPurge[:])
	for _, l := range p.labelsOf(peer) {
		sum := sha256.Sum256([]byte(l.fileName()))
		stamp ^= binary.BigEndian.Uint32(sum[:])
	}
	return stamp
}

func (p *Pushes) labelsOf(peer string) []label {
	tag := actorTag(refs.Actor{Name: "@" + peer})
	return p.docket.list(func(l label) bool { return l.actor == tag })
}
