// Package job is the forge's side of one pass of a run, or of one check.
//
// It describes the clone that a worker is to make, and serves what the sandboxes may reach: origin, and the policy's
// hosts. It takes all that the worker sends back like a push, into quarantine.
package job

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/relay"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/image"
	"github.com/bailey-forge/bailey/runs/internal/journal"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
	"github.com/bailey-forge/bailey/runs/internal/upload"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// Origin is the forge as a repository's sandboxes see it.
type Origin struct {
	Handler http.Handler // serves fetches of the repositories that they may read
	URLs    []string     // the starts of the URLs by which others reach the forge, as a submodule's has
	// Access returns a text that changes when another repository is granted to this one, or is no longer.
	Access func(context.Context) (string, error)
}

// Config is what the jobs of one repository share.
type Config struct {
	Repo                *journal.Repo
	RepoID              string
	Origin              Origin
	Worker              worker.Worker
	Images              *image.Client
	Limits              sandbox.Limits
	AllowPrivateNetwork bool
}

// Job is a workspace on a worker. Close it when done.
type Job struct {
	At      *refs.Snapshot   // whose trunk and policy count
	Objects *refs.Quarantine // whatever is checked out, and is not in the repository
	Proxy   *egress.Proxy
	// Pins may be set before Open, to choose the digests of images. Open leaves those that it has used.
	Pins []image.Pin
	// Purpose may be set before Open, to give the commands secrets. If Open gives none for a peer's sake, Withheld says so.
	Purpose  Purpose
	Withheld string

	config      Config
	environment policy.Environment
	log         io.Writer
	maxFile     int64
	worker      *worker.Client // nil until Open
	stop        []func()
	giveBack    func() // its secrets, if it has any
	onNode      bool
	run         string // its ID, unless the job is a check
}

// New reads the policy. log gets all that the job's sandboxes print, and visits are those of its earlier passes.
func (c Config) New(at *refs.Snapshot, objects *refs.Quarantine, log io.Writer, visits []egress.Visit) (*Job, error) {
	rules, err := c.Repo.Jailer.Policy(at)
	if err != nil {
		return nil, err
	}
	allow, err := egress.ParseAllowList(rules.Network.Allow)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the trunk's policy has a bad network.allow: %v", err)
	}
	setup, err := egress.ParseAllowList(rules.Network.Setup)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the trunk's policy has a bad network.setup: %v", err)
	}
	proxy := egress.NewProxy(egress.Config{Allow: allow, Setup: setup, AllowPrivate: c.AllowPrivateNetwork, Earlier: visits})
	return &Job{At: at, Objects: objects, Proxy: proxy, config: c, environment: rules.Environment, log: log, maxFile: max(rules.MaxFileSize, alwaysRead)}, nil
}

// Workspace says what a job starts with.
type Workspace struct {
	clone.State
	PlaceID    string // empty for a workspace that goes with the job
	Revision   string // as in [worker.Job]
	Name, User string // of its branch, and of its author
	// Source is what its artifacts are said to come from. It can keep none if this is zero.
	Source artifact.Source
	// The trees that have the set-up hook, and its inputs.
	Hook, Inputs object.ID
}

// Open has the worker check out a workspace.
func (j *Job) Open(ctx context.Context, w Workspace) (err error) {
	c := j.config
	job := worker.Job{Repo: c.RepoID, Place: w.PlaceID, Revision: w.Revision, Forges: c.Origin.URLs, Limits: c.Limits,
		Env: append(egress.Env(j.environment.Hosts()...), "BAILEY_REPO="+c.Repo.Name), Ports: []uint16{egress.Port, lfsfilter.OriginPort}}
	if w.Source != (artifact.Source{}) {
		job.Env = append(job.Env, upload.URLVariable+"="+lfsfilter.Origin+upload.Path[1:])
	}
	if job.Access, err = c.Origin.Access(ctx); err != nil {
		return err
	}
	images, err := c.ResolveImages(ctx, j.environment, j.Pins)
	if err != nil {
		return err
	}
	if job.Environment, err = images.environment(j.environment); err != nil {
		return err
	}
	j.Pins = images.Pins()
	if job.Setup, err = j.setupOf(ctx, w.Hook, w.Inputs); err != nil {
		return err
	}
	serveGrants, err := j.grantSecrets(ctx, &job, w.Head)
	if err != nil {
		return err
	}
	if job.Clone, err = j.cloneOf(ctx, w, true); err != nil {
		return err
	}
	if placed := worker.PlacementOf(ctx); placed.Worker == nil {
		err = c.Repo.Git.ShareObjects()
	} else {
		j.onNode, j.run, c.Worker, job.Repo = true, w.Source.Run, placed, placed.Cache
		job.History, err = j.historyOf(ctx, job)
	}
	if err != nil {
		return err
	}
	if j.worker, err = worker.Dial(c.Worker, j.log); err != nil {
		return err
	}
	j.stop = []func(){j.worker.Serve(egress.Port, j.Proxy.Serve), j.worker.Serve(lfsfilter.OriginPort, func(l net.Listener) { j.serveOrigin(l, w.Source) })}
	serveGrants()
	return images.supply(ctx, j.worker, func() error { return j.worker.Open(ctx, job) })
}

// cloneOf gives a clone the tags and the trunk, and perhaps the other branches as those of origin.
func (j *Job) cloneOf(ctx context.Context, w Workspace, allBranches bool) (c worker.Clone, err error) {
	user, trunk := refs.Person(w.User, time.Time{}), j.At.Trunk()
	c.Config = clone.Config{Origin: lfsfilter.Origin + j.config.Repo.Name, Trunk: trunk, Branch: w.Name, Name: user.Name, Email: user.Email}
	for name, id := range j.At.Under(refs.Heads) {
		if name == refs.Heads+trunk {
			c.Refs = fmt.Appendln(c.Refs, id, name)
		} else if !allBranches {
			continue
		}
		c.Refs = fmt.Appendln(c.Refs, id, "refs/remotes/origin/"+name[len(refs.Heads):])
	}
	for name, id := range j.At.Under(refs.Tags) {
		c.Refs = fmt.Appendln(c.Refs, id, name)
	}
	committed, err := object.TreeOf(j.Objects, w.Head)
	if err != nil {
		return c, err
	}
	c.Clean = w.Files == committed && w.On == w.Name && w.Index.IsZero() && len(w.Git)+len(w.Folders) == 0
	c.Restore, err = restoreOf(ctx, j.Objects, w.State, true)
	return c, err
}

func restoreOf(ctx context.Context, objects *refs.Quarantine, state clone.State, withBlobs bool) (r clone.Restore, err error) {
	if _, _, err := objects.Stat(state.Branch); err != nil { // a record of version 1 may name a commit that was never stored
		state.Branch = object.ID{}
	}
	r.State = state
	r.Pack, err = objects.PackNew(ctx, withBlobs, state.Head, state.Files, state.Index)
	return r, err
}

// Restore brings the workspace to a state. Each of its blobs must be in the repository, or have come from this workspace.
func (j *Job) Restore(ctx context.Context, objects *refs.Quarantine, state clone.State) error {
	r, err := restoreOf(ctx, objects, state, false)
	if err != nil {
		return err
	}
	if j.onNode {
		wanted, err := j.storedOf(ctx, objects, r.State)
		if err != nil {
			return err
		}
		if err := j.worker.Git(ctx, clone.Request{Fetch: &wanted}, io.Discard); err != nil {
			return err
		}
	}
	return j.worker.Git(ctx, clone.Request{Restore: &r}, io.Discard)
}

// Read writes up to limit bytes of a plain file in the workspace.
func (j *Job) Read(ctx context.Context, w io.Writer, path string, limit int64) error {
	return j.worker.Git(ctx, clone.Request{Read: &clone.Read{Path: path, Limit: limit}}, w)
}

// Run executes a command, and serves more ports for as long as it runs.
func (j *Job) Run(ctx context.Context, command worker.Command, services map[uint16]sandbox.Service) (sandbox.Result, error) {
	for port, service := range services {
		command.Ports = append(command.Ports, port)
		defer j.worker.Serve(port, service)()
	}
	return j.worker.Run(ctx, command)
}

// Check runs a script on a commit, under the name of the branch that it is to land on. The set-up hook is the trunk's, with the commit's inputs.
func (j *Job) Check(ctx context.Context, from artifact.Source, commit object.ID, target, script string, timeout time.Duration) (sandbox.Result, error) {
	w, err := j.asTrunk(commit)
	if err != nil {
		return sandbox.Result{}, err
	}
	w.On, w.Name, w.Source = target, target, from
	if w.Hook, err = object.TreeOf(j.Objects, j.At.TrunkTip()); err != nil {
		return sandbox.Result{}, err
	}
	if err := j.Open(ctx, w); err != nil {
		return sandbox.Result{}, err
	}
	return j.Run(ctx, worker.Command{Words: []string{"sh", "-c", script}, Timeout: timeout}, nil)
}

func (j *Job) asTrunk(commit object.ID) (Workspace, error) {
	tree, err := object.TreeOf(j.Objects, commit)
	state := clone.State{Head: commit, On: j.At.Trunk(), Branch: commit, Files: tree}
	return Workspace{State: state, Name: state.On, User: j.config.Repo.Git.Forge().Name, Inputs: tree}, err
}

// Close leaves the workspace for the Place's next job, or has it removed.
func (j *Job) Close(discard bool) {
	if j.giveBack != nil {
		defer j.giveBack()
	}
	if j.worker == nil {
		return
	}
	for _, stop := range j.stop {
		stop()
	}
	j.worker.Close(discard)
}

func (j *Job) serveOrigin(l net.Listener, from artifact.Source) {
	server := &http.Server{Handler: j.withArtifacts(j.config.Origin.Handler, from), ErrorLog: relay.Silent, MaxHeaderBytes: 64 << 10, ReadHeaderTimeout: time.Minute}
	_ = server.Serve(l) // ends with the listener
	server.Close()
}
