package ops

import (
	"context"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/command"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
)

func (c Call) repoEdit(ctx context.Context, in api.RepoEdit) (api.Repo, error) {
	edit, err := editOf(in)
	if err != nil {
		return api.Repo{}, err
	}
	if err := c.EditRepo(ctx, edit); err != nil {
		return api.Repo{}, err
	}
	return c.describeRepo(ctx, c.Repo.Listed())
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
