package repos

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

func (svc *Service) repoEdit(ctx context.Context, c *host.Call, in api.RepoEdit) (api.Repo, error) {
	edit, err := editOf(in)
	if err != nil {
		return api.Repo{}, err
	}
	if in.Public && !c.Repo.Listed().Public && c.Repo.Follows() && !c.Account.Admin {
		return api.Repo{}, fault.New(fault.Denied, "permission denied: %s is a copy of a peer's repository, and only an admin may make it public", c.Repo.Name).
			Hint("ask one of the forge's admins")
	}
	if err := svc.Host.EditRepo(ctx, c, edit, svc.Sealer); err != nil {
		return api.Repo{}, err
	}
	return svc.Describe(ctx, c, c.Repo.Listed())
}

func editOf(in api.RepoEdit) (edit accounts.RepoEdit, err error) {
	if in.Public && in.Private {
		return edit, fault.New(fault.Usage, "a repository cannot be both public and private").Hint("give --public or --private")
	}
	if in.Public || in.Private {
		edit.Public = &in.Public
	}
	if in.Name != nil {
		if edit.Name, err = accounts.RepoName(*in.Name); err != nil {
			return edit, err
		}
	}
	if in.Description != nil {
		description := strings.TrimSpace(*in.Description)
		if jailer.Mask(description) != description {
			return edit, fault.New(fault.Denied, "the description holds a secret, and every reader of the repository would see it").Hint("take the credential out")
		}
		edit.Description = &description
	}
	if edit == (accounts.RepoEdit{}) {
		return edit, fault.New(fault.Usage, "there is nothing to change").Hint("give --name, --description, --public or --private")
	}
	return edit, nil
}

func printEdited(w *command.Printer, r api.Repo) {
	readers := "those with a role"
	if r.Public {
		readers = "everyone, including its Places, runs and memory"
	}
	w.Fields("name", r.Name, "url", r.URL, "description", r.Description, "read by", readers)
}
