package refs

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
)

// WritePack writes what wants reach, for a receiver that has what haves reach. Unknown haves are ignored.
func (r *Repo) WritePack(ctx context.Context, w io.Writer, wants, haves []object.ID) error {
	revisions := r.revisions(wants, haves)
	args := []string{"pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"}
	if strings.Contains(revisions, "^") {
		args = append(args, "--no-use-bitmap-index") // no bitmap covers a hidden ref, so git would walk all that the receiver has
	}
	return r.storage.git.Run(ctx, gitexec.Command{Dir: r.dir, Args: args, Stdin: strings.NewReader(revisions), Stdout: w})
}

// revisions is the input of git's --stdin and --revs.
func (r *Repo) revisions(wants, haves []object.ID) string {
	var lines strings.Builder
	for _, id := range wants {
		fmt.Fprintln(&lines, id)
	}
	for _, id := range haves {
		if r.objects.Has(id) {
			fmt.Fprintf(&lines, "^%s\n", id)
		}
	}
	return lines.String()
}
