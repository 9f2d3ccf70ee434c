package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/workspace"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

const (
	siteVersion = 1
	// Below this size a file is read even if the policy will refuse it, since it may be an old one that has moved.
	alwaysRead = 64 << 20
)

// The parts of a site.
const (
	filesDir    = "files"
	homeDir     = "home"
	objectsDir  = "objects"
	contentFile = "site.json" // written last
)

// Where a sandbox shows the trunk's history, and that of its own commits.
var objectPaths = []string{"/objects/trunk", "/objects/place"}

// site is a folder with all that a sandbox works on. It is a cache: git has whatever matters.
type site struct {
	dir string
	*workspace.Workspace
}

// siteContent says which result of the set-up hook a site holds.
type siteContent struct {
	Version int      `json:"version"`
	Setup   string   `json:"setup,omitempty"`
	Made    []string `json:"made,omitempty"`
}

func newSite(dir string) site {
	return site{dir, &workspace.Workspace{Path: filepath.Join(dir, filesDir)}}
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) content() (c siteContent, whole bool) {
	data, err := os.ReadFile(s.path(contentFile))
	return c, err == nil && refs.DecodeVersioned(data, siteVersion, &c) == nil
}

func (s site) seal(c siteContent) error {
	c.Version = siteVersion
	data, err := json.Marshal(c)
	return cmp.Or(err, os.WriteFile(s.path(contentFile), data, 0o600))
}

// job is what the sandboxes of one pass or check have in common.
type job struct {
	*Book
	at      *refs.Snapshot
	objects *refs.Quarantine // whatever is checked out
	output  io.Writer
	proxy   *egress.Proxy
	maxFile int64
}

func (b *Book) newJob(at *refs.Snapshot, objects *refs.Quarantine, output io.Writer) (*job, error) {
	rules, err := b.repo.Jailer.Policy(at)
	if err != nil {
		return nil, err
	}
	allow, err := egress.ParseAllowList(rules.Network.Allow)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the trunk's policy has a bad network.allow: %v", err)
	}
	proxy := &egress.Proxy{Allow: allow, AllowPrivate: b.runner.config.AllowPrivateNetwork}
	return &job{b, at, objects, output, proxy, max(rules.MaxFileSize, alwaysRead)}, os.MkdirAll(b.path(scratchDir), 0o700)
}

// spec describes a sandbox on a site that reaches the policy's hosts, and not the forge.
func (j *job) spec(s site, command ...string) sandbox.Spec {
	config := j.runner.config
	return sandbox.Spec{
		Command: command, Env: append(egress.Env(), "BAILEY_REPO="+j.repo.Name),
		Workspace: s.Path, Home: s.path(homeDir), Toolchains: config.Mounts, Hide: config.Hide, Limits: config.Limits,
		Mounts: []sandbox.Mount{{Host: j.path(historyDir), Inside: objectPaths[0]}, {Host: s.path(objectsDir), Inside: objectPaths[1]}},
		Stdout: j.output, Stderr: j.output, Ports: map[uint16]sandbox.Service{egress.Port: j.proxy.Serve},
	}
}

// checkout is what a site should hold.
type checkout struct {
	workspace.State
	head         object.ID
	branch, user string
	setup        setup
}

// prepare brings a site to a checkout, by the least work.
func (j *job) prepare(ctx context.Context, s site, c checkout) error {
	s.MaxFile, s.MaxTotal = j.maxFile, j.runner.config.Limits.Disk
	_ = os.Chtimes(s.dir, time.Time{}, time.Now()) // for expiry; a site that is missing is about to be made
	content, whole := s.content()
	// A command may have left what cannot be undone in place, such as a folder that nobody can read.
	if !whole || content.Setup != c.setup.key || j.reset(ctx, s, content, c) != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		content, err := j.rebuild(ctx, s, c.setup)
		if err != nil {
			return err
		}
		return cmp.Or(s.seal(content), j.reset(ctx, s, content, c))
	}
	return nil
}

func (j *job) reset(ctx context.Context, s site, content siteContent, c checkout) error {
	s.Kept = map[string]bool{}
	for _, path := range content.Made {
		s.Kept[path] = true
	}
	if err := s.Reset(ctx, j.objects, c.State); err != nil {
		return err
	}
	if err := j.showHistory(ctx, s, c.head); err != nil {
		return err
	}
	return s.InitGit(j.objects, workspace.Git{
		Branch: c.branch, Head: c.head, Trunk: j.at.Trunk(), TrunkTip: j.at.TrunkTip(), User: c.user, Objects: objectPaths,
	})
}

// rebuild replaces a site by one with no checkout, and the result of the set-up hook if there is one.
func (j *job) rebuild(ctx context.Context, s site, hook setup) (content siteContent, err error) {
	*s.Workspace = workspace.Workspace{Path: s.Path, MaxFile: j.maxFile, MaxTotal: j.runner.config.Limits.Disk}
	_ = os.Remove(s.path(contentFile)) // first, so that half a site never passes for a whole one
	if err := cmp.Or(sandbox.RemoveAll(s.dir), os.MkdirAll(s.dir, 0o700)); err != nil {
		return content, err
	}
	if hook.key == "" {
		err = cmp.Or(os.Mkdir(s.Path, 0o755), os.Mkdir(s.path(homeDir), 0o755))
	} else {
		content, err = j.copySetup(ctx, hook, s)
	}
	executor := j.runner.config.Executor
	return content, cmp.Or(err, executor.Own(s.Path), executor.Own(s.path(homeDir)))
}
