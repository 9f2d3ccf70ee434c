package core

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
)

func TestARunReadsItsOwnRepositoryPublicOnesAndGrantedOnes(t *testing.T) {
	ctx := t.Context()
	c := must(Open(ctx, Config{Dir: t.TempDir(), Key: newKey(), Log: slog.New(slog.DiscardHandler)}))
	defer c.Close()
	admin := must(c.Accounts.Actors.AddActor(ctx, accounts.NewActor{Name: "admin", Kind: accounts.Human, Admin: true}))
	call := &Call{Core: c, Identity: Identity{Account: admin}}
	repos := map[string]accounts.Repo{}
	for _, name := range []string{"app", "lib", "base", "private", "open"} {
		repos[name] = must(call.CreateRepo(ctx, name, "main", name == "open"))
	}
	app := repos["app"]
	must(0, c.Accounts.Roles.GrantToRepo(ctx, repos["lib"], app))
	must(0, c.Accounts.Roles.GrantToRepo(ctx, repos["base"], app))
	must(0, c.Accounts.Roles.GrantToRepo(ctx, repos["private"], repos["lib"])) // grants do not chain

	for _, name := range []string{"app", "lib", "open"} {
		if got, err := c.RunMayRead(ctx, app.Dir, "/"+name+".git"); got.Dir != repos[name].Dir {
			t.Errorf("reading %s: got %v, %v", name, got, err)
		}
	}
	if got := must(c.GrantedRepos(ctx, app.Dir)); !slices.Equal(got, []string{repos["base"].Dir, repos["lib"].Dir}) {
		t.Errorf("granted: %v", got)
	}

	_, private := c.RunMayRead(ctx, app.Dir, "private")
	must(0, c.Accounts.Repos.DeleteRepo(ctx, "private"))
	_, missing := c.RunMayRead(ctx, app.Dir, "private")
	if private == nil || missing == nil || private.Error() != missing.Error() || !strings.Contains(private.Error(), "`bailey repo grant private repo:app reader`") {
		t.Errorf("private: %v\nmissing: %v", private, missing)
	}

	must(0, c.Accounts.Repos.DeleteRepo(ctx, "lib"))
	must(call.CreateRepo(ctx, "lib", "main", false))
	if _, err := c.RunMayRead(ctx, app.Dir, "lib"); err == nil {
		t.Error("a new repository inherited the grant of a deleted one")
	}
}
