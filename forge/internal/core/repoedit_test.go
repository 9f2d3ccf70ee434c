package core

import (
	"context"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/access"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
)

func TestGoingPrivateEndsACallThatCameByAFormerName(t *testing.T) {
	c := withDamage(t)
	defer c.Close()
	ctx, admin, err := c.Begin(t.Context(), func(context.Context) (Identity, error) { return c.Identity, nil })
	must(0, err)
	defer admin.End()
	must(0, admin.Authorize(ctx, Need{Permission: access.Maintain, Repo: "sound"}))
	must(0, admin.EditRepo(ctx, accounts.RepoEdit{Name: "renamed", Public: new(true)}))

	reading, visitor, err := c.Begin(t.Context(), Anonymous)
	must(0, err)
	defer visitor.End()
	must(0, visitor.Authorize(reading, Need{Permission: access.Read, Repo: "sound"}))
	must(admin.CreateRepo(ctx, "sound", "main", true))

	must(0, admin.EditRepo(ctx, accounts.RepoEdit{Public: new(false)}))
	if reading.Err() == nil {
		t.Fatal("the visitor still reads, by the right to a new repository with the former name")
	}
}
