package core

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/foreign"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs"
)

const (
	maxMirrors       = 10
	firstMirrorRetry = time.Second
	maxMirrorRetry   = 15 * time.Minute
)

type repoMirrors struct {
	mirrorsMu sync.Mutex
	mirrors   map[string]*mirror // by URL
}

// mirror keeps one other host up to date. It stores no progress: the host says where it stands.
type mirror struct {
	stop func()

	mu     sync.Mutex
	status api.Mirror
}

// startMirrors opens the repositories that have one, since a change may not have left before the last stop.
func (c *Core) startMirrors(ctx context.Context) error {
	all, err := c.Accounts.Mirrors.Mirrors(ctx)
	for _, m := range all {
		listed, err := c.Accounts.Repos.Repo(ctx, m.Repo)
		if err != nil {
			return err
		}
		c.setGoing(listed, "mirrors")
	}
	return err
}

func (c *Core) openMirrors(r *Repo) error {
	all, err := c.Accounts.Mirrors.Mirrors(context.Background())
	r.mirrors = map[string]*mirror{}
	for _, m := range all {
		if strings.EqualFold(m.Repo, r.Name) {
			r.mirrors[m.URL] = c.keepMirrored(r, m, api.Mirror{URL: m.URL, SetBy: m.SetBy})
		}
	}
	return err
}

func (r *Repo) closeMirrors() {
	for _, m := range r.mirrors {
		m.stop()
	}
}

// Mirrors says how each mirror stands.
func (r *Repo) Mirrors() (list []api.Mirror) {
	r.mirrorsMu.Lock()
	defer r.mirrorsMu.Unlock()
	for _, url := range slices.Sorted(maps.Keys(r.mirrors)) {
		m := r.mirrors[url]
		m.mu.Lock()
		list = append(list, m.status)
		m.mu.Unlock()
	}
	return list
}

// SetMirror pushes at once, and keeps the mirror only if that works.
func (c *Call) SetMirror(ctx context.Context, remote foreign.Remote, force bool) (status api.Mirror, err error) {
	r, m := c.Repo, accounts.Mirror{Repo: c.Repo.Name, URL: remote.URL.String(), SetBy: c.Account.Name, HostKey: remote.HostKey}
	r.mirrorsMu.Lock()
	err = r.roomForMirror(m.URL)
	if r.mirrorsMu.Unlock(); err != nil {
		return status, err
	}
	if m.Password, err = c.Vault.Seal(m.Label(), remote.Password); err != nil {
		return status, err
	}
	if status, err = r.pushMirror(ctx, remote, foreign.Publication{Force: force}); err != nil {
		return status, err
	}
	status.SetBy = m.SetBy
	r.mirrorsMu.Lock()
	defer r.mirrorsMu.Unlock()
	if err := r.roomForMirror(m.URL); err != nil { // which another may have taken during the push
		return status, err
	}
	if err := c.Accounts.Mirrors.SetMirror(ctx, m); err != nil {
		return status, err
	}
	if old := r.mirrors[m.URL]; old != nil {
		old.stop()
	}
	r.mirrors[m.URL] = c.keepMirrored(r, m, status)
	return status, nil
}

// roomForMirror needs mirrorsMu.
func (r *Repo) roomForMirror(url string) error {
	if len(r.mirrors) >= maxMirrors && r.mirrors[url] == nil {
		return fault.New(fault.Limit, "%s has %d mirrors, which is the limit", r.Name, maxMirrors).Hint("remove one with `repo unmirror`")
	}
	return nil
}

// RemoveMirror leaves on the other host what it already has.
func (c *Call) RemoveMirror(ctx context.Context, url string) error {
	r := c.Repo
	r.mirrorsMu.Lock()
	defer r.mirrorsMu.Unlock()
	if r.mirrors[url] == nil {
		return fault.New(fault.NotFound, "%s has no mirror at %s", r.Name, url).Hint("`repo mirrors %s` lists them", r.Name)
	}
	if err := c.Accounts.Mirrors.RemoveMirror(ctx, r.Name, url); err != nil {
		return err
	}
	r.mirrors[url].stop()
	delete(r.mirrors, url)
	return nil
}

func (c *Core) keepMirrored(r *Repo, stored accounts.Mirror, status api.Mirror) *mirror {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	m := &mirror{status: status, stop: func() {
		cancel()
		running.Wait()
	}}
	running.Go(func() {
		for retry := firstMirrorRetry; r.awaitPublicChange(ctx, status.Seq); {
			pushed, err := c.pushStoredMirror(ctx, r, stored, status)
			if status.Fault = ""; err == nil {
				status, retry = pushed, firstMirrorRetry
			} else if ctx.Err() == nil {
				status.Fault = err.Error()
				c.Log.Warn("a mirror is behind", "repo", r.Name, "url", stored.URL, "retry", retry, "error", err)
			}
			m.mu.Lock()
			m.status = status
			m.mu.Unlock()
			if err != nil {
				select {
				case <-ctx.Done():
				case <-time.After(retry):
				}
				retry = min(2*retry, maxMirrorRetry)
			}
		}
	})
	return m
}

// awaitPublicChange waits for an entry after seq that moves the trunk or a tag. It is false once ctx has ended.
func (r *Repo) awaitPublicChange(ctx context.Context, seq int) bool {
	for ctx.Err() == nil {
		at := r.Git.Snapshot()
		public := func(u refs.Update) bool { return u.Ref == refs.Heads+at.Trunk() || strings.HasPrefix(u.Ref, refs.Tags) }
		for entry, err := range r.Git.EntriesAfter(seq, at) {
			if seq == 0 || err != nil || slices.ContainsFunc(entry.Updates, public) {
				return true
			}
		}
		seq = at.Seq()
		select {
		case <-ctx.Done():
		case <-at.Superseded():
		}
	}
	return false
}

func (c *Core) pushStoredMirror(ctx context.Context, r *Repo, m accounts.Mirror, last api.Mirror) (status api.Mirror, err error) {
	who, err := c.Accounts.Actors.Actor(ctx, m.SetBy)
	if err != nil {
		return status, err
	}
	if role, err := c.Role(ctx, Identity{Account: who}, r.Listed()); err != nil {
		return status, err
	} else if role != accounts.Maintainer || who.Active(time.Now()) != nil {
		return status, fault.New(fault.Denied, "%s, who set this mirror, no longer maintains %s", who.Name, r.Name).Hint("a maintainer can set it again with `repo mirror`")
	}
	address, _, err := foreign.Parse(m.URL)
	if err != nil {
		return status, err
	}
	remote, err := c.RemoteFor(ctx, who, address, "", m.HostKey)
	if err == nil {
		remote.Password, err = c.Vault.Open(m.Label(), m.Password)
	}
	if err == nil {
		status, err = r.pushMirror(ctx, remote, foreign.Publication{HasLarge: last.Seq > 0 && last.MissingLFS == 0})
	}
	status.SetBy = m.SetBy
	return status, err
}

func (r *Repo) pushMirror(ctx context.Context, remote foreign.Remote, publication foreign.Publication) (api.Mirror, error) {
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
