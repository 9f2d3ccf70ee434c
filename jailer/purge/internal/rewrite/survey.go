package rewrite

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sync/errgroup"
)

// Survey reports whether any stored object holds the content. It also settles which files, and which of the trunk's
// oldest commits, stay as they are, so that [Rewriter.Rewrite] reads only the history since the content came.
func (w *Rewriter) Survey(ctx context.Context, repo *refs.Repo) (stored bool, err error) {
	if !w.erasesContent() {
		return false, nil
	}
	// The tip comes before the scan, which therefore searches all that it reaches.
	var trunk [][]object.ID
	var holders map[object.ID]bool
	work, ctx := errgroup.WithContext(ctx)
	if tip := repo.Snapshot().TrunkTip(); !tip.IsZero() {
		work.Go(func() (err error) {
			trunk, err = repo.ObjectsByCommit(ctx, tip)
			return err
		})
	}
	work.Go(func() (err error) {
		holders, err = w.findHolders(ctx, repo)
		return err
	})
	if err := work.Wait(); err != nil {
		return false, err
	}
	for _, brought := range trunk {
		if slices.ContainsFunc(brought, func(id object.ID) bool { return holders[id] }) {
			break
		}
		for _, id := range brought {
			w.done[id] = id
		}
	}
	return len(holders) > 0, nil
}

// findHolders finds the objects that hold the content themselves.
func (w *Rewriter) findHolders(ctx context.Context, repo *refs.Repo) (map[object.ID]bool, error) {
	if w.Secret == "" {
		_, _, err := repo.Stat(w.Blob)
		if object.IsMissing(err) {
			return nil, nil
		}
		return map[object.ID]bool{w.Blob: true}, err
	}
	holders := map[object.ID]bool{}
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
		if holds || id == w.Blob {
			holders[id] = true
		} else if kind == object.KindBlob {
			w.done[id] = id
		}
		return err
	})
}
