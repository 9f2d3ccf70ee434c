package jailer

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
)

// Pushes is the record of a repository's pushes. It stores those that were held or discarded,
// keeps the objects of held ones until they are decided, and finds promoted ones in the ledger.
type Pushes struct {
	repo    *refs.Repo
	store   *recordStore
	index   pushIndex
	quota   *quota.Quota
	heldFor time.Duration
}

// Get finds a push by its ID.
func (p *Pushes) Get(id string) (Record, error) {
	p.tryExpire()
	return p.find(id)
}

func (p *Pushes) find(id string) (Record, error) {
	if record, err := p.store.read(id); record.ID != "" || err != nil {
		return record, err
	}
	if entries, err := p.index.find(id); err != nil {
		return Record{}, err
	} else if len(entries) > 0 {
		return recordOf(entries[0]), nil
	}
	return Record{}, fault.New(fault.NotFound, "the repository has no push with that ID").Hint("`push list {repo}` shows the IDs")
}

// List lists up to limit pushes, newest first. An empty verdict means any. It leaves out those that are [Pushes.Damaged].
func (p *Pushes) List(verdict Verdict, limit int) ([]Record, error) {
	p.tryExpire()
	matches := func(l label) bool { return verdict == "" || l.verdict == verdict }
	records, err := p.store.readAll(p.store.list(matches), limit)
	if err != nil {
		return nil, err
	}
	records = slices.DeleteFunc(records, func(r Record) bool { return !matches(r.label()) }) // decided meanwhile
	if verdict == "" || verdict == Promoted {
		promoted, err := p.neverStopped(limit)
		if err != nil {
			return nil, err
		}
		records = append(records, promoted...) // last, because a push that was stopped at an entry is newer than that entry
	}
	slices.SortStableFunc(records, func(a, b Record) int {
		// The ledger's clock has milliseconds, and within one the ledger's order decides.
		return cmp.Or(b.Time.Truncate(time.Millisecond).Compare(a.Time.Truncate(time.Millisecond)), cmp.Compare(b.Seq, a.Seq))
	})
	return records[:min(len(records), limit)], nil
}

// neverStopped lists the newest pushes that only the ledger knows.
func (p *Pushes) neverStopped(limit int) ([]Record, error) {
	for reach := limit; ; reach *= 2 {
		entries, err := p.index.newest(reach)
		if err != nil {
			return nil, err
		}
		var records []Record
		for _, entry := range entries {
			if p.store.verdictOf(entry.Push) == "" {
				records = append(records, recordOf(entry))
			}
		}
		if len(records) >= limit || len(entries) < reach {
			return records, nil
		}
	}
}

func recordOf(entry refs.Entry) Record {
	updates := slices.DeleteFunc(entry.Updates, func(u refs.Update) bool { return strings.HasPrefix(u.Ref, refs.Hidden) })
	return Record{ID: entry.Push, Time: entry.Time, Verdict: Promoted, Actor: entry.Actor, Updates: updates, Findings: []Finding{}, Seq: entry.Seq}
}

// HeldIDs lists the held pushes, including any whose record is damaged.
func (p *Pushes) HeldIDs() (ids []string) {
	for _, l := range p.store.held() {
		ids = append(ids, l.id)
	}
	return ids
}

// Matching lists the IDs of the stored records that match. A damaged record is an error, since it might match.
func (p *Pushes) Matching(match func(*Record) bool) (ids []string, err error) {
	for _, l := range p.store.list(func(label) bool { return true }) {
		record, err := p.store.read(l.id)
		if err != nil {
			return nil, err
		}
		if match(&record) {
			ids = append(ids, l.id)
		}
	}
	return ids, nil
}

// Redact edits stored records. When it returns, a power cut can bring back neither their earlier
// versions nor the objects of decided pushes.
func (p *Pushes) Redact(ids []string, edit func(*Record) (changed bool)) error {
	for _, id := range ids {
		if err := p.store.edit(id, edit); err != nil {
			return err
		}
	}
	if err := durable.MkdirAll(p.store.dir); err != nil {
		return err
	}
	return durable.Sync(p.store.dir)
}

// ruleRefused marks a finding that comes from no rule: a peer's work did not fit the repository's present state.
const ruleRefused = "refused"

// Refuse records why a peer's work was not taken, as a discarded push, so that both forges can show it.
func (p *Pushes) Refuse(id string, actor refs.Actor, why fault.Stored) error {
	why = why.Map(Mask)
	return p.store.save(Record{
		ID: id, Time: time.Now().UTC(), Verdict: Discarded, Actor: actor, Updates: []refs.Update{}, Seq: p.repo.Snapshot().Seq(),
		Findings: []Finding{{Rule: ruleRefused, Verdict: Discarded, Message: oneLine(why.String())}}, Refusal: why,
	})
}

// FindingsFor returns the findings, with the repository's name in the hint of a refusal.
func (r Record) FindingsFor(repo string) []Finding {
	if len(r.Findings) != 1 || r.Findings[0].Rule != ruleRefused {
		return r.Findings
	}
	f, why := r.Findings[0], r.Refusal
	if why.IsZero() { // a record of version 1 has only the finding
		why = fault.FromOldRecord(strings.Replace(f.Message, " hint: ", "\nhint: ", 1))
	}
	f.Message = oneLine(why.For(repo))
	return []Finding{f}
}

func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

// StoppedFrom lists up to limit of a peer's pushes that were held or discarded, as they stand now, newest first.
func (p *Pushes) StoppedFrom(peer string, limit int) ([]Record, error) {
	return p.store.readAll(p.labelsOf(peer), limit)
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
	return p.store.list(func(l label) bool { return l.actor == tag })
}
