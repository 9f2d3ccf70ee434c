package refs

import (
	"bytes"
	"context"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// LFSObjects lists, once each, the Git LFS objects that wants point to and haves do not. Unknown haves are ignored.
func (r *Repo) LFSObjects(ctx context.Context, wants, haves []object.ID) (found []lfs.Object, err error) {
	var listed bytes.Buffer
	args := []string{"rev-list", "--objects", "--no-object-names", "--filter=blob:limit=1k", "--stdin"} // a pointer is smaller
	if err := r.storage.git.Run(ctx, gitexec.Command{Dir: r.dir, Args: args, Stdin: strings.NewReader(r.revisions(wants, haves)), Stdout: &listed}); err != nil {
		return nil, err
	}
	seen := map[lfs.OID]bool{}
	for name := range bytes.FieldsSeq(listed.Bytes()) {
		if err := context.Cause(ctx); err != nil {
			return nil, err
		}
		id, err := object.ParseID(string(name))
		if err != nil {
			return nil, err
		}
		kind, size, err := r.Stat(id)
		if err != nil {
			return nil, err
		}
		if kind != object.KindBlob || !lfs.MayBePointer(size) {
			continue
		}
		content, err := object.ReadAs(r, id, object.KindBlob)
		if err != nil {
			return nil, err
		}
		if large, ok := lfs.PointedTo(content); ok && !seen[large.OID] {
			seen[large.OID] = true
			found = append(found, large)
		}
	}
	return found, nil
}
