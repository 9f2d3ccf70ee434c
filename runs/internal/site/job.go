package site

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// Below this size a file is read even if the policy will refuse it, since it may be an old one that has moved.
const alwaysRead = 64 << 20

// Job is what the sandboxes of one pass or check have in common.
type Job struct {
	At      *refs.Snapshot   // whose trunk and policy count
	Objects *refs.Quarantine // whatever is checked out
	Proxy   *egress.Proxy

	store   *Store
	output  io.Writer
	maxFile int64
}

// NewJob reads the policy. output gets all that the Job's sandboxes print.
func (st *Store) NewJob(at *refs.Snapshot, objects *refs.Quarantine, output io.Writer) (*Job, error) {
	rules, err := st.repo.Jailer.Policy(at)
	if err != nil {
		return nil, err
	}
	allow, err := egress.ParseAllowList(rules.Network.Allow)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the trunk's policy has a bad network.allow: %v", err)
	}
	proxy := &egress.Proxy{Allow: allow, AllowPrivate: st.host.AllowPrivateNetwork}
	return &Job{at, objects, proxy, st, output, max(rules.MaxFileSize, alwaysRead)}, os.MkdirAll(st.Scratch(), 0o700)
}

// Spec describes a sandbox on a site that reaches the policy's hosts, and not the forge.
func (j *Job) Spec(s *Site, command ...string) sandbox.Spec {
	host := j.store.host
	return sandbox.Spec{
		Command: command, Env: append(egress.Env(), "BAILEY_REPO="+j.store.repo.Name),
		Workspace: s.Path, Home: s.path(homeDir), Toolchains: host.Mounts, Hide: host.Hide, Limits: host.Limits,
		Mounts: []sandbox.Mount{{Host: j.store.path(historyDir), Inside: objectPaths[0]}, {Host: s.path(objectsDir), Inside: objectPaths[1]}},
		Stdout: j.output, Stderr: j.output, Ports: map[uint16]sandbox.Service{egress.Port: j.Proxy.Serve},
	}
}

// Checkout is what a site should hold.
type Checkout struct {
	workspace.State
	Head         object.ID
	Branch, User string
}

// ForPlace returns a Place's site at a checkout. base is the tree that has the set-up hook and its inputs.
func (j *Job) ForPlace(ctx context.Context, placeID string, base object.ID, c Checkout) (*Site, error) {
	hook, err := j.setupOf(base, base)
	if err != nil {
		return nil, err
	}
	s, err := j.store.take(ctx, j.store.path(placesDir, placeID))
	if err != nil {
		return nil, err
	}
	switch err = j.prepare(ctx, s, hook, c); {
	case err == nil:
		return s, nil
	case ctx.Err() != nil:
		s.Release()
	default:
		s.Discard() // half a checkout is of no use, and may be what has filled the disk
	}
	return nil, err
}

// Check runs a script on a commit, in a site of its own. The set-up hook is the trunk's, with the commit's inputs.
func (j *Job) Check(ctx context.Context, commit object.ID, script string, timeout time.Duration) (result sandbox.Result, err error) {
	c, err := j.asTrunk(commit)
	trunk, trunkErr := object.TreeOf(j.Objects, j.At.TrunkTip())
	if err = cmp.Or(err, trunkErr); err != nil {
		return result, err
	}
	hook, err := j.setupOf(trunk, c.Files)
	if err != nil {
		return result, err
	}
	s, _ := j.store.tryTake(j.store.path(scratchDir, refs.NewID()))
	defer s.Discard()
	if err := j.prepare(ctx, s, hook, c); err != nil {
		return result, err
	}
	spec := j.Spec(s, "sh", "-c", script)
	spec.Limits.Time = cmp.Or(timeout, spec.Limits.Time)
	return sandbox.Run(ctx, j.store.host.Executor, spec)
}

// asTrunk checks a commit out under the trunk's name.
func (j *Job) asTrunk(commit object.ID) (c Checkout, err error) {
	c = Checkout{Head: commit, Branch: j.At.Trunk(), User: j.store.repo.Git.Forge().Name}
	c.Files, err = object.TreeOf(j.Objects, commit)
	return c, err
}

// prepare brings a site to a checkout, by the least work.
func (j *Job) prepare(ctx context.Context, s *Site, hook setup, c Checkout) error {
	_ = os.Chtimes(s.dir, time.Time{}, time.Now()) // for expiry; a site that is missing is about to be made
	// A command may have left what cannot be undone in place, such as a folder that nobody can read.
	if content, whole := s.readSeal(); whole && content.Setup == hook.key && j.reset(ctx, s, content, c) == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	content, err := j.rebuild(ctx, s, hook)
	if err != nil {
		return err
	}
	return cmp.Or(s.writeSeal(content), j.reset(ctx, s, content, c))
}

func (j *Job) reset(ctx context.Context, s *Site, content seal, c Checkout) error {
	s.MaxFile, s.MaxTotal, s.Kept = j.maxFile, j.store.host.Limits.Disk, map[string]bool{}
	for _, path := range content.Made {
		s.Kept[path] = true
	}
	tracked, err := object.TreeOf(j.Objects, c.Head)
	if err != nil {
		return err
	}
	if err := failpoint.Do("write", s.Path, func() error { return s.Reset(ctx, j.Objects, tracked, c.State) }); err != nil {
		return err
	}
	if err := j.ShowHistory(ctx, s, c.Head); err != nil {
		return err
	}
	git := workspace.Git{Branch: c.Branch, Head: c.Head, Trunk: j.At.Trunk(), TrunkTip: j.At.TrunkTip(), User: c.User, Objects: objectPaths}
	return failpoint.Do("write", s.Path, func() error { return s.InitGit(j.Objects, git) })
}

// rebuild replaces a site by one with no checkout, and the result of the set-up hook if there is one.
func (j *Job) rebuild(ctx context.Context, s *Site, hook setup) (content seal, err error) {
	*s.Workspace = workspace.Workspace{Path: s.Path}
	s.unseal()
	if err := cmp.Or(sandbox.RemoveAll(s.dir), os.MkdirAll(s.dir, 0o700)); err != nil {
		return content, err
	}
	if hook.key == "" {
		err = cmp.Or(os.Mkdir(s.Path, 0o755), os.Mkdir(s.path(homeDir), 0o755))
	} else {
		content, err = j.copySetup(ctx, hook, s)
	}
	executor := j.store.host.Executor
	return content, cmp.Or(err, executor.Own(s.Path), executor.Own(s.path(homeDir)))
}
