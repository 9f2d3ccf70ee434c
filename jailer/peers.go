package jailer

import (
	"hash/fnv"
	"time"

	"github.com/bailey-forge/bailey/refs"
)

// ruleRefused is the rule of a finding that is no rule's: the work did not fit the repository as it stands.
const ruleRefused = "refused"

// Refuse records why a peer's work was not taken, as a discarded push, so that both forges can show it.
func (j *Jailer) Refuse(id string, actor refs.Actor, why string) error {
	return j.docket.save(Record{
		ID: id, Time: time.Now().UTC(), Verdict: Discarded, Actor: actor, Updates: []refs.Update{}, Seq: j.repo.Snapshot().Seq(),
		Findings: []Finding{{Rule: ruleRefused, Verdict: Discarded, Message: Mask(why)}},
	})
}

// StoppedFrom lists up to limit of a peer's pushes that were held or discarded, as they stand now, newest first.
func (j *Jailer) StoppedFrom(peer string, limit int) (records []Record, err error) {
	for _, l := range j.docket.list(func(label) bool { return true }) {
		record, err := j.docket.read(l.id)
		if err != nil || len(records) == limit {
			return records, err
		}
		if refs.PeerOf(record.Actor.Name) == peer {
			records = append(records, record)
		}
	}
	return records, nil
}

// StoppedStamp changes whenever a push is stopped or decided. It reads no file.
func (j *Jailer) StoppedStamp() (stamp uint32) {
	j.docket.list(func(l label) bool {
		sum := fnv.New32a()
		sum.Write([]byte(l.id + string(l.verdict)))
		stamp ^= sum.Sum32()
		return false
	})
	return stamp
}
