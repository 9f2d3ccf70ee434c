package accounts

import (
	"context"
	"errors"
)

// A Secret is something that only the vault's key opens, and only under its label.
type Secret struct {
	Label  string
	Sealed []byte
}

// Label binds the model's secret to where it is sent.
func (m Model) Label() string { return "the model " + m.FullName() + " at " + m.URL }

// Label is that of the secret which signs the trigger's incoming webhook.
func (t Trigger) Label() string { return "the trigger " + t.Name + " of " + t.Repo }

// Label is that of the webhook's address and secret.
func (w Webhook) Label() string { return "the webhook " + w.ID + " of " + w.Repo }

// Label is that of the mirror's password.
func (m Mirror) Label() string { return "mirror " + m.URL }

// Secrets lists those in an accounts file, which a forge may be using.
func Secrets(ctx context.Context, path string) (all []Secret, err error) {
	err = readOnly(path, func(s *database) error {
		collect := func(query string, label func(a, b, c string) string) error {
			found, err := readAll(ctx, s, func(r row) (secret Secret, err error) {
				var a, b, c string
				err = r.Scan(&secret.Sealed, &a, &b, &c)
				secret.Label = label(a, b, c)
				return secret, err
			}, query)
			all = append(all, found...)
			return err
		}
		return errors.Join(
			collect("SELECT sealed, owner, name, url FROM models",
				func(owner, name, url string) string { return Model{Owner: owner, Name: name, URL: url}.Label() }),
			collect("SELECT sealed, repo, name, '' FROM triggers WHERE length(sealed) > 0",
				func(repo, name, _ string) string { return Trigger{Repo: repo, Name: name}.Label() }),
			collect("SELECT sealed, repo, id, '' FROM webhooks",
				func(repo, id, _ string) string { return Webhook{Repo: repo, ID: id}.Label() }),
			collect("SELECT password, url, '', '' FROM mirrors WHERE length(password) > 0",
				func(url, _, _ string) string { return Mirror{URL: url}.Label() }),
		)
	})
	return all, err
}
