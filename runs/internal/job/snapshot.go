package job

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/quota"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
)

const (
	// Below this size a file is read even if the policy will refuse it, since it may be an old one that has moved.
	alwaysRead = 64 << 20
	// maxSnapshot bounds what comes before the pack.
	maxSnapshot = 64 << 20
)

// Snapshot takes what the workspace holds into a quarantine, and its new LFS objects as an actor's uploads.
// A fault of kind Invalid or Limit says why the workspace cannot be recorded as it is.
func (j *Job) Snapshot(ctx context.Context, objects *refs.Quarantine, actor string, options clone.SnapshotOptions) (s clone.Snapshot, err error) {
	options.MaxFile, options.MaxTotal, options.OnNode = j.maxFile, j.config.Limits.Disk, j.onNode
	err = j.stream(ctx, clone.Request{Snapshot: &options}, func(answer *bufio.Reader) error {
		head := json.NewDecoder(io.LimitReader(answer, maxSnapshot))
		if err := head.Decode(&s); err != nil {
			return fault.New(fault.Invalid, "git's state is malformed, or past the limit of %d MiB", maxSnapshot>>20)
		}
		if !s.Packed {
			return nil
		}
		pack := bufio.NewReader(io.MultiReader(head.Buffered(), answer))
		_, _ = pack.ReadByte() // the end of the line
		return objects.Receive(ctx, j.config.Repo.Jailer.Quota.Metered(quota.Records, pack))
	})
	if err != nil {
		return s, err
	}
	if s.Files.IsZero() {
		if s.Files, err = object.TreeOf(objects, s.Head); err != nil {
			return s, blameWorkspace(err)
		}
	}
	if err := connect(ctx, objects, s); err != nil {
		return s, blameWorkspace(err)
	}
	return s, j.takeLarge(ctx, objects, actor)
}

// stream hands a worker's answer to read as it comes. The worker's own error wins, since it explains an answer that breaks off.
func (j *Job) stream(ctx context.Context, r clone.Request, read func(*bufio.Reader) error) error {
	answer, w := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := j.worker.Git(ctx, r, w)
		w.CloseWithError(err)
		ended <- err
	}()
	err := read(bufio.NewReader(answer))
	answer.CloseWithError(err)
	if workerErr := <-ended; workerErr != nil && !errors.Is(workerErr, io.ErrClosedPipe) {
		return workerErr
	}
	return err
}

// connect checks that each object which a snapshot names is whole, and of the kind that it is used as.
func connect(ctx context.Context, objects *refs.Quarantine, s clone.Snapshot) error {
	var tips []refs.Update
	for i, id := range append([]object.ID{s.Head, s.Branch, s.Files, s.Index}, s.Named...) {
		if id == object.EmptyTree {
			objects.Put(object.KindTree, nil) // git knows it without storing it
		} else if id.IsZero() {
			continue
		}
		kind, _, err := objects.Stat(id)
		if err != nil {
			return err
		}
		if isTree := i == 2 || i == 3; isTree != (kind == object.KindTree) || (i < 2 && kind != object.KindCommit) || kind == object.KindTag {
			return &object.MalformedError{ID: id, Problem: "git's state cannot hold a " + kind.String() + " there"}
		}
		tips = append(tips, refs.Update{New: id})
	}
	return objects.Connect(ctx, tips)
}

func blameWorkspace(err error) error {
	if object.IsMissing(err) || errors.As(err, new(*object.MalformedError)) {
		return fault.New(fault.Invalid, "the workspace's .git is damaged: %v", err)
	}
	return err
}

// takeLarge uploads the objects that new pointers lead to. One that the workspace lacks too stays wanted, as after a push.
func (j *Job) takeLarge(ctx context.Context, objects *refs.Quarantine, actor string) error {
	repo := j.config.Repo
	pointers, err := lfs.ReadPointers(ctx, objects, objects.Blobs())
	if err != nil {
		return err
	}
	for _, pointer := range pointers {
		oid, size, found := pointer.OID, pointer.Size, false
		if _, admitted := repo.Git.LFS().Size(oid); admitted {
			continue
		}
		read := clone.Request{Read: &clone.Read{Path: lfsfilter.ObjectPath(".git", oid), Limit: size}}
		err = j.stream(ctx, read, func(content *bufio.Reader) error {
			if _, err := content.Peek(1); err != nil {
				return err
			}
			found = true
			return repo.Jailer.LFS.Upload(ctx, actor, oid, size, content)
		})
		if err != nil && (found || fault.KindOf(err) != fault.Invalid) {
			return err
		}
	}
	return nil
}
