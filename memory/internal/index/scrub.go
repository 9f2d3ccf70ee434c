package index

import (
	"context"
	"errors"

	"github.com/bailey-forge/bailey/memory/internal/graph"
	"github.com/bailey-forge/bailey/refs/object"
)

// Scrub makes the index start again from the ledger's first entry, as after a purge it must. It keeps only what is
// dear to index and cannot hold an erased word: the commits that still exist, and those of their files that are unchanged on the trunk.
func (x *Index) Scrub(ctx context.Context, trunk object.ID) error {
	stamp, err := x.Text.Stamp()
	if err != nil {
		return err
	}
	if stamp != x.Graph.Stamp {
		return errors.New("a step was cut short, so the text index may have texts of which the graph knows nothing")
	}
	tree, err := object.TreeOf(x.Objects, trunk)
	if err != nil {
		return err
	}
	files, err := (&object.Differ{Source: x.Objects}).Changes(ctx, tree, object.EmptyTree)
	if err != nil {
		return err
	}
	blobs := map[string]object.ID{}
	for _, f := range files {
		blobs[f.Path] = f.To.ID
	}
	x.Graph.Begin()
	var commits []graph.Key
	for _, n := range x.Graph.WithText(graph.Commit) {
		// A commit that is linked to none of its files cannot vouch for their names, so it is indexed again.
		if _, _, err := x.Objects.Stat(n.Object); err == nil && !x.Graph.Gaps.Has(graph.WideCommit, n.Name) {
			commits = append(commits, n.Key)
		} else if err != nil && !object.IsMissing(err) {
			return err
		}
	}
	for _, key := range x.Graph.Restart(commits) {
		x.remove(key)
	}
	for _, n := range x.Graph.WithText(graph.File) {
		if blobs[n.Name] != n.Object {
			if err := x.indexFile(file{Path: []byte(n.Name)}); err != nil {
				return err
			}
		}
	}
	x.Graph.Stamp++
	if err := x.Text.Compact(x.Graph.Stamp); err != nil {
		return err
	}
	x.Graph.Commit()
	x.Graph.Compact()
	return x.Graph.Err()
}
