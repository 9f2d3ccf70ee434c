package access

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/proof"
)

func TestMain(m *testing.M) { proof.Main(m) }

func newChecker(t testing.TB) *Checker {
	t.Helper()
	c, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

var permissions = map[string]Permission{
	"visit": Visit, "identify": Identify, "tokens": HoldTokens, "human": ActAsHuman, "administer": Administer,
	"view": ViewActor, "manage": ManageActor, "run-as": RunAs,
	"read": Read, "write": Write, "approve": Approve, "maintain": Maintain, "revise": Revise,
}

const (
	none       accounts.Role = ""
	reader                   = accounts.Reader
	writer                   = accounts.Writer
	maintainer               = accounts.Maintainer
)

var (
	anonymous   = Subject{}
	human       = Subject{Name: "reviewer"}
	admin       = Subject{Name: "admin", Admin: true}
	agent       = Subject{Name: "agent1", Agent: true, Owner: "reviewer"}
	adminsAgent = Subject{Name: "agent2", Agent: true, Owner: "admin", OwnerAdmin: true}
)

func runOf(s Subject) Subject {
	s.Run = &Run{Place: "fix"}
	return s
}

// expect checks that of the permissions named in asked, exactly those named in want are given.
func expect(t *testing.T, c *Checker, row string, q Question, asked, want string) {
	t.Helper()
	for name := range strings.FieldsSeq(asked) {
		q.Permission = permissions[name]
		got, err := c.Allowed(t.Context(), q)
		if want := slices.Contains(strings.Fields(want), name); err != nil || got != want {
			t.Errorf("%s: %s = %v, %v; want %v", row, name, got, err, want)
		}
	}
}

func TestForge(t *testing.T) {
	c := newChecker(t)
	for _, row := range []struct {
		name   string
		caller Subject
		want   string
	}{
		{"anonymous", anonymous, ""},
		{"human", human, "identify tokens human"},
		{"admin", admin, "identify tokens human administer"},
		{"agent", agent, "identify tokens"},
		{"admin's agent", adminsAgent, "identify tokens"},
		{"human's run", runOf(human), "identify"},
		{"admin's run", runOf(admin), "identify"},
		{"agent's run", runOf(agent), "identify"},
		{"nobody's run", runOf(anonymous), ""},
	} {
		expect(t, c, row.name, Question{Caller: row.caller}, "identify tokens human administer", row.want)
	}
}

func TestActors(t *testing.T) {
	c := newChecker(t)
	reviewer, agent1 := Target{Name: "reviewer"}, Target{Name: "agent1", Owner: "reviewer"}
	for _, row := range []struct {
		name   string
		caller Subject
		target Target
		want   string
	}{
		{"anonymous, on a human's empty owner", anonymous, reviewer, ""},
		{"human itself", human, reviewer, "view manage run-as"},
		{"human itself, in other case", human, Target{Name: "Reviewer"}, "view manage run-as"},
		{"look-alike name", Subject{Name: "worker"}, Target{Name: "wor\u212aer"}, ""},
		{"owner", human, agent1, "view manage run-as"},
		{"human, on another", human, Target{Name: "admin"}, ""},
		{"human, on another's agent", human, Target{Name: "agent2", Owner: "admin"}, ""},
		{"admin, on a human", admin, reviewer, "view manage"},
		{"admin, on another's agent", admin, agent1, "view manage"},
		{"agent itself", agent, agent1, "view run-as"},
		{"agent, on its owner", agent, reviewer, ""},
		{"agent, on its sibling", agent, Target{Name: "agent3", Owner: "reviewer"}, ""},
		{"admin's agent", adminsAgent, agent1, ""},
		{"run, on its actor", runOf(human), reviewer, ""},
		{"run, on its actor's agent", runOf(human), agent1, ""},
		{"admin's run", runOf(admin), agent1, ""},
	} {
		expect(t, c, row.name, Question{Caller: row.caller, Actor: &row.target}, "view manage run-as", row.want)
	}
}

func TestRepos(t *testing.T) {
	c := newChecker(t)
	for _, row := range []struct {
		name   string
		caller Subject
		repo   Repo
		want   string
	}{
		{"anonymous", anonymous, Repo{}, ""},
		{"anonymous, public", anonymous, Repo{Public: true}, "read"},
		{"stranger", human, Repo{}, ""},
		{"stranger, public", human, Repo{Public: true}, "read"},
		{"reader", human, Repo{CallerRole: reader}, "read"},
		{"writer", human, Repo{CallerRole: writer}, "read write approve"},
		{"maintainer", human, Repo{CallerRole: maintainer}, "read write approve maintain"},
		{"admin", admin, Repo{}, "read write approve maintain"},
		{"agent with no grant", agent, Repo{OwnerRole: maintainer}, ""},
		{"agent with no grant, public", agent, Repo{Public: true}, "read"},
		{"agent of a stranger", agent, Repo{CallerRole: writer}, ""},
		{"agent of a stranger, public", agent, Repo{CallerRole: writer, Public: true}, "read"},
		{"agent of a reader", agent, Repo{CallerRole: writer, OwnerRole: reader}, "read"},
		{"agent of a writer", agent, Repo{CallerRole: writer, OwnerRole: writer}, "read write"},
		{"reading agent of a maintainer", agent, Repo{CallerRole: reader, OwnerRole: maintainer}, "read"},
		{"agent granted too much", agent, Repo{CallerRole: maintainer, OwnerRole: maintainer}, "read write"},
		{"admin's agent with no grant", adminsAgent, Repo{}, ""},
		{"admin's agent", adminsAgent, Repo{CallerRole: writer}, "read write"},
		{"admin's run", runOf(admin), Repo{RunsHere: true}, "read write"},
		{"maintainer's run", runOf(human), Repo{CallerRole: maintainer, RunsHere: true}, "read write"},
		{"reader's run", runOf(human), Repo{CallerRole: reader, RunsHere: true}, "read"},
		{"revoked human's run", runOf(human), Repo{RunsHere: true}, ""},
		{"run of a reader's agent", runOf(agent), Repo{CallerRole: writer, OwnerRole: reader, RunsHere: true}, "read"},
		{"run from elsewhere", runOf(admin), Repo{CallerRole: maintainer, Public: true}, ""},
	} {
		expect(t, c, row.name, Question{Caller: row.caller, Repo: &row.repo}, "read write approve maintain", row.want)
	}
}

func TestPlaces(t *testing.T) {
	c := newChecker(t)
	as := func(role accounts.Role) Repo { return Repo{CallerRole: role, OwnerRole: maintainer, RunsHere: true} }
	for _, row := range []struct {
		name   string
		caller Subject
		repo   Repo
		place  Place
		want   string
	}{
		{"anonymous, on an empty owner", anonymous, Repo{Public: true}, Place{"fix", ""}, ""},
		{"owner", agent, as(writer), Place{"fix", "agent1"}, "revise"},
		{"owner who only reads", agent, as(reader), Place{"fix", "agent1"}, ""},
		{"another agent", agent, as(writer), Place{"fix", "agent2"}, ""},
		{"agent, on its owner's", agent, as(writer), Place{"fix", "reviewer"}, ""},
		{"writer, on its agent's", human, as(writer), Place{"fix", "agent1"}, ""},
		{"maintainer", human, as(maintainer), Place{"fix", "agent2"}, "revise"},
		{"admin", admin, as(none), Place{"fix", "agent1"}, "revise"},
		{"owner's run", runOf(agent), as(writer), Place{"fix", "agent1"}, "revise"},
		{"owner's run, on another Place", runOf(agent), as(writer), Place{"Fix", "agent1"}, ""},
		{"owner's run, from elsewhere", runOf(human), Repo{CallerRole: writer}, Place{"fix", "reviewer"}, ""},
		{"run whose actor could not", runOf(agent), as(writer), Place{"fix", "agent2"}, ""},
		{"maintainer's run", runOf(human), as(maintainer), Place{"fix", "agent1"}, "revise"},
		{"maintainer's run, on another Place", runOf(human), as(maintainer), Place{"other", "agent1"}, ""},
	} {
		expect(t, c, row.name, Question{Caller: row.caller, Repo: &row.repo, Place: &row.place}, "revise", row.want)
	}
}

func TestEveryPermissionInTheModelIsTested(t *testing.T) {
	if got := strings.Count(model, "define can_"); got != len(permissions) {
		t.Errorf("the model has %d permissions and the tests know %d", got, len(permissions))
	}
}

func TestMalformedQuestionsAreErrors(t *testing.T) {
	c := newChecker(t)
	for name, q := range map[string]Question{
		"no permission":       {},
		"unknown relation":    {Permission: "forge#can_fly"},
		"no repository":       {Permission: Read},
		"no actor":            {Permission: ViewActor},
		"no Place":            {Permission: Revise, Repo: &Repo{}},
		"Place of no repo":    {Permission: Revise, Place: &Place{}},
		"role of no standing": {Permission: Read, Repo: &Repo{CallerRole: "janitor"}},
	} {
		q.Caller = admin
		if allowed, err := c.Allowed(t.Context(), q); allowed || err == nil {
			t.Errorf("%s: got %v, %v; want an error", name, allowed, err)
		}
	}
}

func TestCancelledCheckIsNotRemembered(t *testing.T) {
	c := newChecker(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	q := Question{Caller: admin, Permission: Administer}
	if allowed, err := c.Allowed(ctx, q); allowed || err == nil {
		t.Errorf("cancelled: got %v, %v", allowed, err)
	}
	expect(t, c, "afterwards", q, "administer", "administer")
}

func TestAnswersAreSharedAndBounded(t *testing.T) {
	c := newChecker(t)
	for _, name := range []string{"agent1", "agent2", "agent3"} {
		expect(t, c, name, Question{Caller: Subject{Name: name, Agent: true, Owner: "admin"}}, "identify", "identify")
	}
	if len(c.answers) != 1 {
		t.Errorf("three alike callers left %d answers", len(c.answers))
	}
	for i := range maxAnswers + 1 {
		c.remember(facts{permission: Permission(rune(i))}, false)
	}
	if len(c.answers) > maxAnswers {
		t.Errorf("%d answers are kept", len(c.answers))
	}
}

func BenchmarkCheck(b *testing.B) {
	c := newChecker(b)
	q := Question{Caller: agent, Permission: Write, Repo: &Repo{CallerRole: writer, OwnerRole: maintainer}}
	for _, name := range []string{"asked", "remembered"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if name == "asked" {
					clear(c.answers)
				}
				if allowed, err := c.Allowed(b.Context(), q); !allowed || err != nil {
					b.Fatal(allowed, err)
				}
			}
		})
	}
}
