package runs

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/preview"
	"github.com/bailey-forge/bailey/runs/internal/slots"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox"
)

// What the zero fields of a [Config] stand for.
const (
	DefaultPreviews    = 8
	DefaultPreviewIdle = 10 * time.Minute
)

const (
	// previewSuffix follows a Place's ID in the name of its preview's workspace.
	previewSuffix = ".preview"
	// maxAppConnections bounds what the visitors of one preview hold of a worker's descriptors.
	maxAppConnections = 256
)

// App is a Place's preview, from when it is woken until it sleeps or fails.
type App = preview.App

// Previews wakes the apps of one repository's Places. It checks no permission.
type Previews struct{ m *Manager }

// PreviewsOf returns those of a Manager's repository.
func PreviewsOf(m *Manager) Previews { return Previews{m} }

func (p Previews) key(placeID string) preview.Key {
	return preview.Key{Repo: p.m.dir, Place: placeID}
}

// Find returns a Place's app if that is starting or awake, or has failed, and else nil.
func (p Previews) Find(placeID string) *App { return p.m.runner.previews.Find(p.key(placeID)) }

// Wake returns the app of a Place's head, which may still be starting. It does not sleep until done is called.
// url is where its visitors reach it. On a cluster, it starts in the turn of the visitor who wakes it.
func (p Previews) Wake(place places.Place, url, visitor string) (app *App, done func(), err error) {
	at := p.m.repo.Git.Snapshot()
	rules, err := p.m.repo.Jailer.Policy(at)
	if err != nil {
		return nil, nil, err
	}
	stated := rules.Environment.Preview
	return p.m.runner.previews.Wake(p.key(place.ID), preview.Plan{
		Head: place.Head.String(), Settings: fmt.Sprint(rules.Environment, rules.Network), Lifetime: p.m.ctx,
		Go: func(work func()) bool {
			return p.m.spawn(func() func() {
				defer p.m.repo.Git.Maintenance.BeginTask()()
				work()
				p.m.tidy(place.ID) // which left the workspace alone while it was in use
				return nil
			})
		},
		Serve: func(ctx context.Context, app *App) error {
			ctx, release, err := p.takeTurn(ctx, app, place, visitor)
			if err != nil {
				return err
			}
			defer release()
			return p.serve(ctx, app, at, place, stated, url)
		},
	})
}

// takeTurn waits for room in the cluster, which previews share with runs. On the forge's own machine they have room of their own.
func (p Previews) takeTurn(ctx context.Context, app *App, place places.Place, visitor string) (held context.Context, release func(), err error) {
	r := p.m.runner
	if r.cluster == nil {
		return ctx, func() {}, r.probe(ctx)
	}
	defer notice.WhileWaiting(app, r.WhyWaiting)()
	return r.acquire(ctx, slots.Run, visitor, cluster.Want{Repo: p.m.repo.Jobs.RepoID, Place: place.ID + previewSuffix})
}

// serve runs an app until ctx ends. Its job serves neither the socket of the `bailey` command nor a model.
func (p Previews) serve(ctx context.Context, app *App, at *refs.Snapshot, place places.Place, stated policy.Preview, url string) error {
	objects, log := p.m.repo.Git.NewQuarantine(), &output.Masker{To: app, Jailer: p.m.repo.Jailer}
	defer objects.Close()
	defer log.Flush() // an App takes every write
	j, err := p.m.repo.Jobs.New(at, objects, log, nil)
	if err != nil {
		return err
	}
	defer j.Close(false)
	if err := j.OpenPreview(ctx, place.ID+previewSuffix, place.Name, place.Head); err != nil {
		return err
	}
	command := worker.Command{Words: []string{"sh", "-c", stated.Run},
		Env: []string{"PORT=" + strconv.Itoa(int(stated.Port)), "BAILEY_PLACE=" + place.Name, "BAILEY_PREVIEW_URL=" + url}}
	ended := func(result sandbox.Result) error {
		return fault.New(fault.Invalid, "the app has ended: %s", howItEnded(result)).
			Hint("see its log; the preview's command in %s must stay in the foreground, and listen on port %d", policy.Path, stated.Port)
	}
	return whileRunning(ctx, j, command, ended, func(ctx context.Context) error {
		starting, cancel := context.WithTimeoutCause(ctx, stated.Timeout, fault.New(fault.Invalid, "the app did not listen on port %d within %v", stated.Port, stated.Timeout).
			Hint("see its log; correct the preview's port in %s, or give it a longer timeout", policy.Path))
		defer cancel()
		conn, err := j.Await(starting, stated.Port)
		if err != nil {
			return err
		}
		conn.Close()
		transport := &http.Transport{
			DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return j.Attach(ctx, stated.Port) },
			MaxConnsPerHost: maxAppConnections, DisableCompression: true, MaxResponseHeaderBytes: 256 << 10,
			// An app may close an idle connection just as a request is sent, and a new one costs little.
			DisableKeepAlives: true,
		}
		app.Listens(transport)
		<-ctx.Done()
		return context.Cause(ctx)
	})
}

// tidy ends the app of a Place that has a new head or is closed, and removes the workspace of a closed one.
func (p Previews) tidy(placeID string) {
	app := p.Find(placeID)
	if app == nil && !p.m.cache.Has(placeID+previewSuffix) {
		return
	}
	place, err := p.m.repo.Places.Find(placeID)
	if err != nil {
		return
	}
	if app != nil && (place.State != places.Open || place.Head.String() != app.Head) {
		app.Stop()
	}
	if place.State != places.Open {
		p.m.cache.Remove(placeID + previewSuffix)
	}
}
