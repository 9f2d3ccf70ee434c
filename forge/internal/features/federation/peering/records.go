package peering

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

const (
	placesPrefix = refs.Hidden + "places/"
	tasksPrefix  = refs.Hidden + "tasks/"
	// recordVersion is the newest format of entries and records that can be taken. Runs and Places have versions of their own.
	recordVersion = 1
)

// cargo is what an entry of an outbox brings.
type cargo struct {
	chain string      // the prefix of its refs; empty if it has none that travel
	links []object.ID // oldest first
	needs []object.ID // the files and commits that they point to
}

// cargoOf follows an entry to its records. Both sides use it, so they agree on what must be sent.
func cargoOf(src object.Source, entry refs.Entry) (c cargo, err error) {
	chains := []string{placesPrefix, tasksPrefix, runs.RefPrefix, memory.Ref}
	for _, u := range entry.Offered() {
		at := slices.IndexFunc(chains, func(prefix string) bool { return strings.HasPrefix(u.Ref, prefix) })
		if at < 0 || (c.chain != "" && c.chain != chains[at]) {
			continue
		}
		c.chain = chains[at]
		first := len(c.links)
		for id := u.New; id != u.Old && !id.IsZero(); {
			record, needs, err := readLink(src, id, c.chain)
			if err != nil {
				return c, err
			}
			if c.links, id = append(c.links, id), record.Previous; entry.Synced != nil {
				continue // only the comments of the chain are wanted
			}
			if c.needs = append(c.needs, needs...); u.Ref != memory.Ref && !record.Joined {
				break
			}
		}
		slices.Reverse(c.links[first:])
	}
	return c, nil
}

// chainLink is what any record says of its position in its chain.
type chainLink struct {
	Previous object.ID
	Joined   bool // it entered in one transaction with Previous
}

func readLink(src object.Source, id object.ID, chain string) (record chainLink, needs []object.ID, err error) {
	newest := recordVersion
	switch chain {
	case runs.RefPrefix:
		newest = runs.RecordVersion
	case placesPrefix:
		newest = places.RecordVersion
	}
	if err := refs.ReadRecord(src, id, newest, &record); err != nil {
		return record, nil, err
	}
	commit, err := object.ReadCommit(src, id)
	if chain == memory.Ref {
		return chainLink{Previous: commit.FirstParent()}, nil, err
	}
	needs = slices.DeleteFunc(append(commit.Parents, commit.Tree), func(id object.ID) bool { return id == record.Previous || id == object.EmptyTree })
	return record, needs, err
}

// loose is commits that came in a message. They stay out of the quarantine, so that nothing can bring them in.
type loose map[object.ID][]byte

func (l loose) add(commit []byte) object.ID {
	id := object.Sum(object.KindCommit, commit)
	l[id] = commit
	return id
}

func (l loose) Read(id object.ID) (object.Kind, []byte, error) {
	if commit, ok := l[id]; ok {
		return object.KindCommit, commit, nil
	}
	return 0, nil, &object.MissingError{ID: id}
}

func (l loose) Stat(id object.ID) (object.Kind, int64, error) {
	kind, commit, err := l.Read(id)
	return kind, int64(len(commit)), err
}

func (l loose) Open(id object.ID) (io.ReadCloser, error) {
	_, commit, err := l.Read(id)
	return io.NopCloser(bytes.NewReader(commit)), err
}
