package worker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/runs/internal/clone"
	"github.com/bailey-forge/bailey/runs/internal/lfsfilter"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/sandbox"
)

const (
	maxSetupTime   = 20 * time.Minute
	maxMissingList = 16 << 20 // bytes
)

// findSetup holds the result of the job's hook, and returns what tells it from any other result under that key.
func (w *workspace) findSetup(ctx context.Context, cache Cache, log io.Writer) (id string, err error) {
	key := digest(w.job.Setup.Key, w.job.Access, w.job.Environment.key(), fmt.Sprintf("%q", w.host.Mounts))
	f, err := cache.hold(setupDir, key)
	if err != nil {
		return "", err
	}
	if found, whole := f.readSeal(); whole && w.anyArrived(ctx, found.Missing) {
		f.release(true)
		if f, err = cache.hold(setupDir, key); err != nil {
			return "", err
		}
	}
	found, err := f.fillOnce(ctx, func() (seal, error) {
		defer cache.trimSetups()
		var missing strings.Builder
		err := w.runSetup(ctx, f, log, output.WriterFunc(func(p []byte) (int, error) {
			if missing.Len() > maxMissingList {
				return 0, fault.New(fault.Limit, "the forge lacks too many of the LFS objects").Hint("send them with `git lfs push --all origin`")
			}
			return missing.Write(p)
		}))
		return seal{Setup: refs.NewID(), Missing: strings.Fields(missing.String())}, err
	})
	if err != nil {
		f.release(false)
		return "", err
	}
	w.setup = f
	return found.Setup, nil
}

func (w *workspace) runSetup(ctx context.Context, f *folder, log, missing io.Writer) error {
	hook := w.job.Setup
	if err := w.checkOut(ctx, f, hook.Clone, log); err != nil {
		return err
	}
	spec := w.inEnvironment(w.spec(f, hook.Command, log))
	spec.Limits.Time = maxSetupTime
	if err := w.grant(&spec, f, hook.Grant); err != nil {
		return err
	}
	result, err := w.execute(ctx, spec, nil)
	switch {
	case err != nil && ctx.Err() == nil && fault.KindOf(err) != fault.Internal:
		return fault.New(fault.Invalid, "%s did not start: %v", hook.Name, err)
	case err != nil:
		return err
	case result.Limit == sandbox.LimitTime:
		return fault.New(fault.Limit, "%s hit its time limit of %v", hook.Name, maxSetupTime).Hint("move slow work into a step")
	case result.ExitCode != 0:
		return fault.New(fault.Invalid, "%s failed: %s", hook.Name, cmp.Or(result.Message, fmt.Sprintf("exit status %d", result.ExitCode))).
			Hint("see the log; of a Place's changes it sees only itself and the files in its `# inputs:` line")
	}
	if err := w.git(ctx, f, clone.Request{Strip: &struct{}{}}, missing, log); err != nil {
		return err
	}
	return w.sweepSetup(ctx, f)
}

// anyArrived asks origin whether it now has one of these LFS objects. In doubt it has, which only costs a set-up.
func (w *workspace) anyArrived(ctx context.Context, urls []string) bool {
	origin := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		stream, err := w.dial(lfsfilter.OriginPort)
		return relayed{stream}, err
	}}
	defer origin.CloseIdleConnections()
	return slices.ContainsFunc(urls, func(url string) bool {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return true
		}
		reply, err := origin.RoundTrip(request)
		if err != nil {
			return true
		}
		defer reply.Body.Close()
		return reply.StatusCode != http.StatusNotFound
	})
}
