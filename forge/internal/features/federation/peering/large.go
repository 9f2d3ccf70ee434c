package peering

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/lfs"
)

// refusedFor is how long a follower does not send a Git LFS object again that its home has refused.
const refusedFor = time.Hour

// largeObject names a Git LFS object, with its size if its content follows.
type largeObject struct {
	OID  string `json:"oid"`
	Size int64  `json:"size,omitempty"`
}

func missingFrom(store lfs.Store) (list []largeObject, err error) {
	oids, err := store.Missing()
	for _, oid := range oids {
		list = append(list, largeObject{OID: oid.String()})
	}
	return list, err
}

// storedObject is one of another forge's wishes that this one can meet.
type storedObject struct {
	largeObject
	oid lfs.OID
}

func storedAmong(store lfs.Store, wished []largeObject) (stored []storedObject) {
	for _, o := range wished {
		if oid, err := lfs.ParseOID(o.OID); err == nil {
			if size, admitted := store.Size(oid); admitted {
				stored = append(stored, storedObject{largeObject{o.OID, size}, oid})
			}
		}
	}
	return stored
}

func (o storedObject) writeTo(w io.Writer, store lfs.Store) error {
	file, err := store.Open(o.oid)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(w, file, o.Size)
	return err
}

// wantedIn reports whether a promoted push points to the object, and it has not come.
func (o largeObject) wantedIn(store lfs.Store) (lfs.OID, bool) {
	oid, err := lfs.ParseOID(o.OID)
	return oid, err == nil && store.Wants(oid)
}

// tradeLarge fetches the Git LFS objects that this forge lacks, and sends those that its home does.
func (f *Follower) tradeLarge(ctx context.Context, peer Peer) error {
	if !f.large {
		return nil
	}
	missing, err := missingFrom(f.Git.LFS())
	if err != nil {
		return err
	}
	owed, err := f.fetchLarge(ctx, peer, missing)
	for _, o := range owed {
		sendErr := f.sendLarge(ctx, peer, o)
		if fault.KindOf(sendErr) == fault.Denied {
			f.refused[o.oid] = time.Now()
			if err == nil { // the first refusal is reported, and the other objects are still sent
				err = sendErr
			}
		} else if sendErr != nil {
			return sendErr
		}
	}
	return err
}

// fetchLarge also returns what the home lacks. An object that is refused ends the exchange, so it asks again for those behind it.
func (f *Follower) fetchLarge(ctx context.Context, peer Peer, wished []largeObject) (owed []storedObject, err error) {
	for request := f.request(verbLarge); ; {
		request.Objects, wished = wished, nil
		exchangeErr := f.link.exchange(ctx, peer, request, nil, func(answer reply, contents io.Reader) error {
			owed = storedAmong(f.Git.LFS(), answer.Wanted)
			for i, o := range answer.Objects {
				if err := f.copyLarge(o, contents); err != nil {
					if kind := fault.KindOf(err); kind != fault.Internal {
						wished = slices.DeleteFunc(answer.Objects[i+1:], func(next largeObject) bool { return kind == fault.Limit && next.Size >= o.Size })
					}
					return fmt.Errorf("the LFS object %.12q from the peer %s is not taken: %w", o.OID, peer.Name, err)
				}
			}
			return nil
		})
		if err == nil { // the first refusal is the one to report
			err = exchangeErr
		}
		if len(wished) == 0 || len(wished) >= len(request.Objects) { // a home that lies could keep this going
			return owed, err
		}
	}
}

func (f *Follower) copyLarge(o largeObject, contents io.Reader) error {
	if oid, wanted := o.wantedIn(f.Git.LFS()); wanted {
		return f.Jailer.LFS.Copy(oid, o.Size, contents)
	}
	_, err := io.CopyN(io.Discard, contents, o.Size) // a client has brought it meanwhile
	return err
}

func (f *Follower) sendLarge(ctx context.Context, peer Peer, o storedObject) error {
	if time.Since(f.refused[o.oid]) < refusedFor {
		return nil
	}
	request := f.request(verbUpload)
	request.Objects = []largeObject{o.largeObject}
	return f.link.exchange(ctx, peer, request, func(w io.Writer) error { return o.writeTo(w, f.Git.LFS()) }, func(reply, io.Reader) error { return nil })
}

func (g Guest) listLarge(request Request, answer *reply, out io.Writer) (send func() error, err error) {
	store := g.Git.LFS()
	stored := storedAmong(store, request.Objects)
	for _, o := range stored {
		answer.Objects = append(answer.Objects, o.largeObject)
	}
	answer.Wanted, err = missingFrom(store)
	return func() error {
		for _, o := range stored {
			if err := o.writeTo(out, store); err != nil {
				return err
			}
		}
		return nil
	}, err
}

// takeLarge takes only what a promoted push points to, and so from a reader too: that is how a restored home gets its objects back.
func (g Guest) takeLarge(ctx context.Context, request Request, content io.Reader) error {
	if len(request.Objects) != 1 {
		return fault.New(fault.Invalid, "an upload is of one LFS object")
	}
	o := request.Objects[0]
	if oid, wanted := o.wantedIn(g.Git.LFS()); wanted {
		return g.Jailer.LFS.Upload(ctx, "@"+g.Name, oid, o.Size, content)
	}
	return nil // another follower was first
}
