package refs

import (
	"iter"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/refs/object"
)

// stride is how many entries a [Forward] holds at once.
const stride = 256

// Forward reads a ledger oldest first, against the way that its entries point. It remembers the ID
// of every 256th that it passes, so that only the first reader of an old part has to walk back to it.
type Forward struct {
	Repo *Repo

	marks sync.Map // from a mark to its entry's ID
}

// mark tells a follower's outbox from the ledger that it may adopt, which has other numbers.
type mark struct {
	outbox bool
	seq    int
}

// After lists the entries after number seq, up to the snapshot's own.
func (f *Forward) After(seq int, at *Snapshot) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for done := seq; done < at.seq; {
			end := min(done-done%stride+stride, at.seq)
			part, err := f.between(done, end, at)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range slices.Backward(part) {
				if !yield(entry, nil) {
					return
				}
			}
			done = end
		}
	}
}

// between returns the entries after start up to end, newest first.
func (f *Forward) between(start, end int, at *Snapshot) (part []Entry, err error) {
	from := at.Tip()
	for seq := end; seq < at.seq; seq += stride {
		if id, marked := f.marks.Load(mark{at.Follows(), seq}); marked {
			from = id.(object.ID)
			break
		}
	}
	for entry, err := range entriesFrom(f.Repo, from) {
		if err != nil {
			return nil, err
		}
		if entry.Seq%stride == 0 {
			f.marks.Store(mark{at.Follows(), entry.Seq}, entry.ID)
		}
		if entry.Seq <= end {
			part = append(part, entry)
		}
		if entry.Seq <= start+1 {
			break
		}
	}
	return part, nil
}
