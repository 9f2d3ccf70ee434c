package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/runs/internal/worker"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// A Purpose says which secrets a job's commands get. With the zero Purpose they get none, and only the set-up hook gets its own.
type Purpose struct {
	Name   string // for the audit log, such as "the run 12ab"
	Uses   []secret.Use
	Places []places.Place // whose work the job has
}

// SecretsError says that a job's secrets cannot be had. That says nothing of its code.
type SecretsError struct{ error }

func (e SecretsError) Unwrap() error { return e.error }

// grantSecrets gives a job's set-up hook and its commands each their own secrets and hosts. serve starts their proxies.
func (j *Job) grantSecrets(ctx context.Context, job *worker.Job, head object.ID) (serve func(), err error) {
	uses := j.Purpose.Uses
	if job.Setup != nil {
		uses = append(slices.Clip(uses), secret.Setup)
	}
	lent, err := j.borrow(ctx, head, uses)
	if err != nil {
		return nil, SecretsError{err}
	}
	var authority *egress.Authority
	if slices.ContainsFunc(lent, func(s secret.Secret) bool { return len(s.Hosts) > 0 }) {
		if authority, err = egress.NewAuthority(); err != nil {
			return nil, err
		}
	}
	proxies := map[uint16]egress.Grant{}
	grant := func(port uint16, secrets secret.List) worker.Grant {
		g, proxy := worker.Grant{Key: secrets.Key(), Proxy: port}, egress.Grant{Setup: port == worker.SetupProxyPort, Authority: authority}
		for _, s := range secrets {
			if len(s.Hosts) == 0 {
				g.Env, g.Values = append(g.Env, s.Name+"="+s.Value), append(g.Values, s.Value)
				continue
			}
			g.Env, g.Authority = append(g.Env, s.Name+"="+egress.Placeholder(s.Name)), authority.PEM()
			proxy.Credentials = append(proxy.Credentials, egress.Credential{Name: s.Name, Value: s.Value, Hosts: s.Hosts, Header: s.Header,
				Stands: func() bool { return j.config.Repo.Jailer.Secrets.Stands(s) }})
		}
		proxies[port] = proxy
		return g
	}
	if own := lent.For(j.Purpose.Uses...); len(own) > 0 {
		job.Grant = grant(worker.CommandProxyPort, own)
	}
	if job.Setup != nil {
		// What a secret has fetched must not reach work that is given none, or outlast the secret.
		job.Setup.Grant = grant(worker.SetupProxyPort, lent.For(secret.Setup))
		job.Setup.Key += job.Setup.Grant.Key
	}
	return func() {
		for port, g := range proxies {
			j.stop = append(j.stop, j.worker.Serve(port, j.Proxy.With(g)))
		}
	}, nil
}

// borrow takes the secrets of some uses until the job is closed, unless the job has a peer's work.
func (j *Job) borrow(ctx context.Context, head object.ID, uses []secret.Use) (lent secret.List, err error) {
	repo := j.config.Repo
	if len(repo.Jailer.Secrets.List().For(uses...)) == 0 {
		return nil, nil
	}
	peer, err := places.UnlandedPeer(repo.Places, j.At, j.Objects, head, j.Purpose.Places)
	if err != nil {
		return nil, err
	}
	if peer != "" {
		j.Withheld = fmt.Sprintf("it was given no secret, since it has work from %s that has not landed", peer)
		_, err := fmt.Fprintf(j.log, "bailey: this gets no secret, since it has work from %s that has not landed\n", peer)
		return nil, err
	}
	lent, j.giveBack, err = repo.Jailer.Secrets.Lend(ctx, cmp.Or(j.Purpose.Name, "the set-up hook"), uses...)
	return lent, err
}
