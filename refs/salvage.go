package refs

import (
	"slices"

	"github.com/bailey-forge/bailey/refs/object"
)

// Salvage lists, oldest first, the records of a damaged chain that can still be reached from its tip.
// The chain must start from a commit without a parent, as that of the episodes does.
//
// A damaged commit no longer says what came before it, so the walk goes on from the previous tip that the
// ledger has for the ref. That passes over the earlier records of the same transaction, if it had any.
func Salvage(src object.Source, ledger object.ID, ref string, tip object.ID) (records []object.ID, err error) {
	seen := map[object.ID]bool{}
	for entry, err := range entriesFrom(src, ledger) {
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(entry.Updates, func(u Update) bool { return u.Ref == ref })
		if at < 0 || (len(seen) == 0 && entry.Updates[at].New != tip) {
			continue
		}
		id := entry.Updates[at].New
		for !id.IsZero() && !seen[id] {
			seen[id] = true
			previous, err := previousRecord(src, id)
			if IsDamage(err) {
				break
			} else if err != nil {
				return nil, err
			}
			records, id = append(records, id), previous
		}
		if id.IsZero() {
			break
		}
	}
	slices.Reverse(records)
	return records, nil
}

func previousRecord(src object.Source, id object.ID) (object.ID, error) {
	data, err := readCommit(src, id)
	if err != nil {
		return object.ID{}, asDamage(id, err)
	}
	_, parents, err := object.CommitLinks(id, data)
	return object.Commit{Parents: parents}.FirstParent(), err
}
