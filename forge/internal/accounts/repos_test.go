package accounts

import (
	"fmt"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestRepos(t *testing.T) {
	s, ctx := team(t), t.Context()
	check(s.Repos.AddRepo(ctx, Repo{Name: "Team/Demo", Dir: "d1", Public: true}, "reviewer"))
	check(s.Repos.AddRepo(ctx, Repo{Name: "tools", Dir: "d2"}, "admin"))
	refused(t, s.Repos.AddRepo(ctx, Repo{Name: "team/demo", Dir: "d3"}, "admin"), fault.Conflict, "taken")
	refused(t, s.Repos.AddRepo(ctx, Repo{Name: "api", Dir: "d3"}, "admin"), fault.Invalid, "reserved")
	refused(t, s.Repos.AddRepo(ctx, Repo{Name: "new", Dir: "d3"}, "agent1"), fault.Invalid, "only a human")

	demo, all := must(s.Repos.Repo(ctx, "TEAM/demo")), must(s.Repos.Repos(ctx))
	equal(t, demo, Repo{Name: "Team/Demo", Dir: "d1", Public: true, Created: demo.Created})
	equal(t, len(all), 2)
	equal(t, all[1], demo)
	equal(t, must(s.Roles.Role(ctx, "team/demo", "REVIEWER")), Maintainer)

	check(s.Repos.DeleteRepo(ctx, "team/demo"))
	refused(t, s.Repos.DeleteRepo(ctx, "team/demo"), fault.NotFound, "no repository")
	check(s.Repos.AddRepo(ctx, Repo{Name: "Team/Demo", Dir: "d4"}, "admin"))
	equal(t, must(s.Roles.Role(ctx, "team/demo", "reviewer")), "")
}

func TestGrants(t *testing.T) {
	s, ctx := team(t), t.Context()
	check(s.Repos.AddRepo(ctx, Repo{Name: "demo", Dir: "d1"}, "reviewer"))
	check(s.Roles.Grant(ctx, "demo", "agent1", Reader))
	check(s.Roles.Grant(ctx, "DEMO", "Agent1", must(parseRole("Writer"))))
	refused(t, s.Roles.Grant(ctx, "demo", "agent1", Maintainer), fault.Invalid, "only a human")
	refused(t, s.Roles.Grant(ctx, "demo", "agent1", ""), fault.Invalid, "not a role")
	refused(t, s.Roles.Grant(ctx, "demo", "stranger", Reader), fault.NotFound, "no user")
	refused(t, s.Roles.Grant(ctx, "other", "agent1", Reader), fault.NotFound, "no repository")
	equal(t, fmt.Sprint(must(s.Roles.Grants(ctx, "demo"))), "[{agent1 writer} {Reviewer maintainer}]")

	check(s.Roles.Revoke(ctx, "demo", "AGENT1"))
	check(s.Roles.Revoke(ctx, "demo", "agent1"))
	equal(t, must(s.Roles.Role(ctx, "demo", "agent1")), "")
	refused(t, s.Roles.Revoke(ctx, "demo", "stranger"), fault.NotFound, "no user")
	refused(t, s.Roles.Revoke(ctx, "other", "agent1"), fault.NotFound, "no repository")
}
