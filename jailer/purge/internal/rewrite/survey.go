package rewrite

import (
	"bytes"
	"context"
	"io"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// Survey reports whether any stored object holds the content. It also settles which files, and which of the trunk's
// oldest commits, stay as they are, so that [Rewriter.Rewrite] reads only the history since the content came.
func (w *Rewriter) Survey(ctx context.Context, repo *refs.Repo) (stored bool, err error) {
	if !w.erasesContent() {
		return false, nil
	}
	holders, err := w.findHolders(ctx, repo)
	if err != nil {
		return false, err
	}
	if tip := repo.Snapshot().TrunkTip(); !tip.IsZero() {
		// An object that has arrived since the scan has not been searched, and stops this too.
		older, err := repo.Before(ctx, tip, func(id object.ID) bool {
			holds, searched := holders[id]
			return holds || !searched && w.Secret != ""
		})
		if err != nil {
			return false, err
		}
		for _, id := range older {
			w.done[id] = id
		}
	}
	for _, holds := range holders {
		stored = stored || holds
	}
	return stored, nil
}

// findHolders says of each object that it has searched whether that holds the content itself.
func (w *Rewriter) findHolders(ctx context.Context, repo *refs.Repo) (map[object.ID]bool, error) {
	holders := map[object.ID]bool{}
	if w.Secret == "" {
		_, _, err := repo.Stat(w.Blob)
		if holders[w.Blob] = err == nil; object.IsMissing(err) {
			err = nil
		}
		return holders, err
	}
	var buffer bytes.Buffer
	return holders, repo.Maintenance.Scan(ctx, func(id object.ID, kind object.Kind, size int64, content io.Reader) (err error) {
		var holds bool
		if size > maxEdited {
			holds, err = w.StreamHolds(content)
		} else {
			buffer.Reset()
			_, err = buffer.ReadFrom(content)
			holds = w.In(buffer.Bytes())
		}
		if err == nil && !holds && kind == object.KindBlob && lfs.MayBePointer(size) {
			if pointer, isPointer := lfs.ParsePointer(buffer.Bytes()); isPointer {
				holds, err = w.lfsHolds(pointer.OID)
			}
		}
		if holders[id] = holds || id == w.Blob; !holders[id] && kind == object.KindBlob {
			w.done[id] = id
		}
		return err
	})
}
