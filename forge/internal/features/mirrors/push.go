package mirrors

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/forge/internal/ops"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/tail"
)

const (
	firstRetry = time.Second
	maxRetry   = 15 * time.Minute
)

// set is the mirrors of one repository. Its methods need the lock.
type set struct {
	mu    sync.Mutex
	byURL map[string]*mirror
}

// mirror keeps one other host up to date. It stores no progress: the host says where it stands.
type mirror struct {
	stop   func()
	status atomic.Pointer[api.Mirror]
}

func (s *set) describe() (list []api.Mirror) {
	for _, url := range slices.Sorted(maps.Keys(s.byURL)) {
		list = append(list, *s.byURL[url].status.Load())
	}
	return list
}

func (s *set) checkRoom(m accounts.Mirror) error {
	if len(s.byURL) >= maxMirrors && s.byURL[m.URL] == nil {
		return fault.New(fault.Limit, "%s has %d mirrors, which is the limit", m.Repo, maxMirrors).Hint("remove one with `repo unmirror`")
	}
	return nil
}

func (s *set) stop() {
	for _, m := range s.byURL {
		m.stop()
	}
}

// pending names every repository with a mirror, since a change may not have left before the last stop.
func (svc *Service) pending(ctx context.Context, _ []accounts.Repo) ([]string, error) {
	all, err := svc.Mirrors.Mirrors(ctx)
	return ops.Each(all, func(m accounts.Mirror) string { return m.Repo }), err
}

func (svc *Service) open(r *host.Repo) error {
	set := svc.sets.Of(r)
	r.OnStop(func() {
		set.mu.Lock()
		defer set.mu.Unlock()
		set.stop()
	})
	return svc.Restart(r)
}

// Restart has a repository's mirrors forget how far they have followed its ledger, and push again.
func (svc *Service) Restart(r *host.Repo) error {
	set := svc.sets.Of(r)
	set.mu.Lock()
	defer set.mu.Unlock()
	set.stop()
	set.byURL = map[string]*mirror{}
	all, err := svc.Mirrors.Mirrors(context.Background())
	if err != nil {
		return err
	}
	for _, m := range all {
		if strings.EqualFold(m.Repo, r.Name) {
			set.byURL[m.URL] = svc.startMirror(r, m, api.Mirror{URL: m.URL, SetBy: m.SetBy, Checks: m.Checks})
		}
	}
	return nil
}

func (svc *Service) startMirror(r *host.Repo, stored accounts.Mirror, first api.Mirror) *mirror {
	m, seq := &mirror{}, first.Seq
	m.status.Store(&first)
	m.stop = tail.Start(context.Background(), tail.Config{
		Repo: r.Git,
		Step: func(ctx context.Context, at *refs.Snapshot) (time.Time, error) {
			if !publicRefMoved(r, seq, at, checkRefs[stored.Checks]) {
				seq = max(seq, at.Seq())
				return time.Time{}, nil
			}
			pushed, err := svc.pushStored(ctx, r, stored, *m.status.Load())
			if err == nil {
				seq = pushed.Seq
				m.status.Store(&pushed)
			}
			return time.Time{}, err
		},
		Failed: func(err error, failures int) time.Duration {
			status, retry := *m.status.Load(), tail.Backoff(failures, firstRetry, maxRetry)
			status.Fault = fault.Store(err).For(r.Name)
			m.status.Store(&status)
			svc.Log.Warn("a mirror is behind", "repo", r.Name, "url", stored.URL, "retry", retry, "error", err)
			return retry
		},
	})
	return m
}

// publicRefMoved reports whether an entry after seq moves the trunk, a tag, or a ref under carried. In doubt it says yes.
func publicRefMoved(r *host.Repo, seq int, at *refs.Snapshot, carried string) bool {
	public := func(u refs.Update) bool {
		return (carried != "" && strings.HasPrefix(u.Ref, carried)) || u.Ref == refs.Heads+at.Trunk() || strings.HasPrefix(u.Ref, refs.Tags)
	}
	for entry, err := range r.Git.EntriesAfter(seq, at) {
		if seq == 0 || err != nil || slices.ContainsFunc(entry.Updates, public) {
			return true
		}
	}
	return false
}

func (svc *Service) pushStored(ctx context.Context, r *host.Repo, m accounts.Mirror, last api.Mirror) (status api.Mirror, err error) {
	who, err := svc.Actors.Actor(ctx, m.SetBy)
	if err != nil {
		return status, err
	}
	if role, err := svc.Host.Rights().Role(ctx, host.Identity{Account: who}, r.Listed()); err != nil {
		return status, err
	} else if role != accounts.Maintainer || who.Active(time.Now()) != nil {
		return status, fault.New(fault.Denied, "%s, who set this mirror, no longer maintains %s", who.Name, r.Name).Hint("a maintainer can set it again with `repo mirror`")
	}
	remote, err := svc.remote(ctx, who, api.ForeignRepo{URL: m.URL, HostKey: m.HostKey})
	if err != nil {
		return status, err
	}
	if remote.Password, err = svc.Vault.Open(m.Label(), m.Password); err != nil {
		return status, err
	}
	status, err = push(ctx, r, remote, foreign.Publication{HasLarge: last.Seq > 0 && last.MissingLFS == 0, CheckRefs: checkRefs[m.Checks]})
	status.SetBy, status.Checks = m.SetBy, m.Checks
	return status, err
}

func push(ctx context.Context, r *host.Repo, remote foreign.Remote, publication foreign.Publication) (api.Mirror, error) {
	at := r.Git.Snapshot()
	rules, err := r.Jailer.Policy(at)
	if err != nil {
		return api.Mirror{}, err
	}
	publication.Repo, publication.At = r.Git, at
	for name, tip := range at.Under(refs.Heads) {
		branch := strings.TrimPrefix(name, refs.Heads)
		if branch != at.Trunk() && !rules.Protects(branch) {
			continue
		}
		// A Place stays one when a later policy protects its name.
		if p, _ := r.Places.Find(branch); p.State != places.Open || branch == at.Trunk() {
			publication.Reviewed = append(publication.Reviewed, tip)
		}
	}
	left, err := remote.Mirror(ctx, publication)
	return api.Mirror{URL: remote.URL.String(), Synced: time.Now().UTC(), Seq: at.Seq(), Withheld: left.Tags, MissingLFS: left.Large}, err
}
