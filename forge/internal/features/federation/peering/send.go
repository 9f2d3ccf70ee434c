package peering

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs"
)

// maxRecords leaves room in a message for their encoding.
const maxRecords = maxMessage * 2 / 3

// send offers entries in order, and stops if the home has taken others than the follower knows of.
func (f *Follower) send(ctx context.Context, peer Peer, entries []refs.Entry, after object.ID) error {
	for _, entry := range entries {
		outcome, err := f.offer(ctx, peer, entry, after, false)
		if outcome == missing {
			outcome, err = f.offer(ctx, peer, entry, after, true)
		}
		if err != nil || outcome != taken {
			return err
		}
		after = entry.ID
	}
	return nil
}

func (f *Follower) offer(ctx context.Context, peer Peer, entry refs.Entry, after object.ID, whole bool) (outcome string, err error) {
	request := f.request(verbOffer)
	request.After, request.Home, request.Whole = after, peer.Name, whole
	if request.Entry, err = object.ReadAs(f.Git, entry.ID, object.KindCommit); err != nil {
		return "", err
	}
	sent, err := cargoOf(f.Git, entry)
	size := 0
	for i := 0; i < len(sent.links) && err == nil; i++ {
		var record []byte
		record, err = object.ReadAs(f.Git, sent.links[i], object.KindCommit)
		request.Records, size = append(request.Records, record), size+len(record)
	}
	if object.IsMissing(err) || size > maxRecords {
		request.Records, sent, err = nil, cargo{}, nil // the home refuses it and says so, and the rest can go on
	}
	if err != nil {
		return "", err
	}
	haves := []object.ID{f.Git.Snapshot().TrunkTip()}
	if !whole {
		haves = append(haves, f.probablyAtHome(entry)...)
	}
	var pack func(io.Writer) error
	if wants := slices.DeleteFunc(sent.needs, func(id object.ID) bool { return slices.Contains(haves, id) }); len(wants) > 0 {
		pack = func(w io.Writer) error { return f.Git.WritePack(ctx, w, wants, haves) }
	}
	err = f.link.exchange(ctx, peer, request, pack, func(answer reply, _ io.Reader) error {
		if outcome = answer.Outcome; !slices.Contains([]string{taken, stale, missing}, outcome) {
			return fault.New(fault.Invalid, "the peer %s did not say what became of an offer", peer.Name)
		}
		return nil
	})
	return outcome, err
}

// probablyAtHome lists what the home has if it took the work before this entry.
func (f *Follower) probablyAtHome(entry refs.Entry) (haves []object.ID) {
	for _, u := range entry.Offered() {
		if strings.HasPrefix(u.Ref, refs.Heads) {
			haves = append(haves, u.Old)
		} else if strings.HasPrefix(u.Ref, runs.RefPrefix) {
			before, _ := runs.ReadRecord(f.Git, cmp.Or(u.Old, u.New)) // knowing less only makes the pack larger
			haves = append(haves, before.Head, before.Files)
		}
	}
	return haves
}
