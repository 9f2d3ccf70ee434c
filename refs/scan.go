package refs

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/sync/errgroup"
)

// Scan reads every stored object once, whether a ref reaches it or not. Git reads them in the order of the disk,
// which is many times as fast as the order of history, since each delta then comes soon after its base.
func (m *Maintenance) Scan(ctx context.Context, visit func(id object.ID, kind object.Kind, size int64, content io.Reader) error) error {
	m.repacking.Lock()
	defer m.repacking.Unlock()
	c := gitexec.Command{Args: []string{"cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch"}}
	return m.repo.readGit(ctx, c, func(out *bufio.Reader) error {
		for {
			header, err := out.ReadString('\n')
			if err == io.EOF && header == "" {
				return nil
			} else if err != nil {
				return err
			}
			hash, rest, _ := strings.Cut(strings.TrimSuffix(header, "\n"), " ")
			kindName, digits, _ := strings.Cut(rest, " ")
			id, idErr := object.ParseID(hash)
			kind, isKind := object.ParseKind(kindName)
			size, sizeErr := strconv.ParseInt(digits, 10, 64)
			if idErr != nil || !isKind || sizeErr != nil {
				return fmt.Errorf("git cannot read an object: %q", header)
			}
			content := &io.LimitedReader{R: out, N: size}
			if err := visit(id, kind, size, content); err != nil {
				return err
			}
			if _, err := out.Discard(int(content.N) + len("\n")); err != nil {
				return err
			}
		}
	})
}

// ObjectsByCommit lists a history's commits, parents first. Each is followed by the objects that no earlier one reaches.
func (r *Repo) ObjectsByCommit(ctx context.Context, tip object.ID) (commits [][]object.ID, err error) {
	c := gitexec.Command{Args: []string{"rev-list", "--objects", "--in-commit-order", "--topo-order", "--reverse", "--no-object-names", "--format=", tip.String()}}
	err = r.readGit(ctx, c, func(out *bufio.Reader) error {
		lines := bufio.NewScanner(out)
		for lines.Scan() {
			hash, isCommit := strings.CutPrefix(lines.Text(), "commit ")
			id, err := object.ParseID(hash)
			if err != nil {
				return err
			}
			if isCommit {
				commits = append(commits, nil)
			}
			commits[len(commits)-1] = append(commits[len(commits)-1], id)
		}
		return lines.Err()
	})
	return commits, err
}

// readGit has read take a command's output as it comes, and kills git if read fails.
func (r *Repo) readGit(ctx context.Context, c gitexec.Command, read func(*bufio.Reader) error) error {
	ourEnd, gitEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ourEnd.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return read(bufio.NewReaderSize(ourEnd, 64<<10)) })
	c.Dir, c.Stdout = r.dir, gitEnd
	gitErr := r.storage.git.Run(ctx, c)
	gitEnd.Close()
	readErr := group.Wait()
	if gitErr != nil { // which is read's own error if that came first
		return gitErr
	}
	return readErr
}
