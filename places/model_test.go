package places_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/conflicts"
	"github.com/bailey-forge/bailey/places/inbox"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": proof.Pick("20", "300"), "rapid.nofailfile": "true"} {
		_ = flag.Set(name, value) // the command line has the last word
	}
	proof.Main(m)
}

// modelPlace sets one file, of one line, so two of them conflict just when they set it differently.
type modelPlace struct {
	name, owner       string
	state             places.State
	file, was, is     string
	heads             []object.ID
	comments          int
	approved, opposed bool
}

type model struct {
	*fixture
	files  files
	places []*modelPlace // oldest first
}

func (m *model) named(name string) (found *modelPlace) {
	for _, p := range m.places {
		if p.name == name && (found == nil || found.state != places.Open) {
			found = p
		}
	}
	return found
}

// pick is the Place that a name means.
func (m *model) pick(t *rapid.T) *modelPlace {
	if len(m.places) == 0 {
		t.Skip()
	}
	return m.named(rapid.SampledFrom(m.places).Draw(t, "place").name)
}

func (m *model) conflicts(p *modelPlace) bool {
	return m.files[p.file] != p.was && m.files[p.file] != p.is
}

func (m *model) expect(err error, succeeds bool) bool {
	m.t.Helper()
	if succeeds {
		m.must(err)
	} else {
		m.refused(err, "")
	}
	return succeeds
}

func (m *model) pushBranch(t *rapid.T) {
	name, who := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "branch"), rapid.SampledFrom([]string{"agent-1", "agent-1", "agent-2"}).Draw(t, "who")
	file, content := rapid.SampledFrom([]string{"x", "y"}).Draw(t, "file"), rapid.SampledFrom([]string{"1\n", "2\n", "3\n"}).Draw(t, "content")
	if m.files[file] == content {
		t.Skip()
	}
	p := m.named(name)
	head, outcome := m.try(who, name, m.trunk(), files{file: content})
	if p == nil || p.state != places.Open {
		p = &modelPlace{name: name, owner: who, state: places.Open}
		m.places = append(m.places, p)
	}
	if (outcome.Verdict == jailer.Promoted) != (p.owner == who) {
		t.Fatalf("the push of %s to the Place of %s was %s", who, p.owner, outcome.Verdict)
	}
	if p.owner != who {
		return
	}
	if p.file != file || p.was != m.files[file] || p.is != content {
		p.approved = false
	}
	p.file, p.was, p.is, p.heads = file, m.files[file], content, append(p.heads, head)
}

func (m *model) review(t *rapid.T, approves bool) {
	p := m.pick(t)
	if _, err := review.Submit(m.ctx, m.Store, m.as("reviewer"), p.name, review.Verdict{Approves: approves, Text: "Because."}); m.expect(err, p.state == places.Open) {
		p.approved, p.opposed, p.comments = approves, !approves, p.comments+1
	}
}

func (m *model) land(t *rapid.T) {
	p := m.pick(t)
	if rapid.Bool().Draw(t, "approve first") && p.state == places.Open {
		_, err := review.Submit(m.ctx, m.Store, m.as("reviewer"), p.name, review.Verdict{Approves: true})
		p.approved, p.opposed = m.expect(err, true), false
	}
	blockers := m.detail(p.name).Blockers
	err := m.promote(p.name, places.Promotion{Squash: rapid.Bool().Draw(t, "squash")})
	if p.state == places.Open && (err == nil) != (len(blockers) == 0) {
		t.Fatalf("the blockers were %q, and promoting gave %v", blockers, err)
	}
	if m.expect(err, p.state == places.Open && p.approved && !m.conflicts(p)) {
		p.state, m.files[p.file] = places.Promoted, p.is
	}
}

func (m *model) agrees(t *rapid.T) {
	if got := m.filesOf(m.Repo, m.trunk()); !maps.Equal(got, m.files) {
		t.Fatalf("the trunk has %q, not %q", got, m.files)
	}
	all, err := m.List("", 1000)
	if m.must(err); len(all) != len(m.places) {
		t.Fatalf("%d Places are listed, not %d", len(all), len(m.places))
	}
	rows, err := inbox.List(m.ctx, m.Store, m.checks, inbox.Viewer{Name: "admin", Maintains: true}, 1000)
	m.must(err)
	for i, want := range m.places {
		got := all[len(all)-1-i]
		revisions, err := m.Revisions(got)
		m.must(err)
		slices.Reverse(revisions)
		if got.Name != want.name || got.Owner != want.owner || got.State != want.state || got.Comments != want.comments ||
			slices.ContainsFunc(got.Reviews, got.Counts) != want.approved || slices.ContainsFunc(got.Reviews, places.Review.Blocks) != want.opposed ||
			!slices.EqualFunc(revisions, want.heads, func(r places.Revision, head object.ID) bool { return r.Head == head }) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
		if m.named(want.name) != want {
			continue
		}
		branch, row := m.Repo.Snapshot().Get(refs.Heads+got.Name), slices.IndexFunc(rows, func(r inbox.Row) bool { return r.ID == got.ID })
		if open := want.state == places.Open; m.place(want.name).ID != got.ID || open != (branch == got.Head) || open == branch.IsZero() || open != (row >= 0) {
			t.Fatalf("%+v has the branch %s and the row %d", got, branch, row)
		}
		if row >= 0 && (rows[row].Turn == inbox.Ready) != (want.approved && !m.conflicts(want)) {
			t.Fatalf("%+v has the turn %d: %s", want, rows[row].Turn, rows[row].Why)
		}
	}
}

func TestPlacesFollowTheirModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		trunk := files{policy.Path: "promotion: {approvals: 1}\n", "x": "1\n"}
		m := &model{fixture: openFixture(r, t.TempDir(), trunk, nil), files: trunk}
		defer m.close()
		r.Repeat(map[string]func(*rapid.T){
			"": m.agrees, "push": m.pushBranch, "push more": m.pushBranch, "promote": m.land,
			"approve": func(t *rapid.T) { m.review(t, true) },
			"oppose":  func(t *rapid.T) { m.review(t, false) },
			"restart": func(*rapid.T) { m.restart() },
			"discard": func(t *rapid.T) {
				p := m.pick(t)
				if _, err := m.Discard(m.ctx, m.as(p.owner), p.name, "", ""); m.expect(err, p.state == places.Open) {
					p.state = places.Discarded
				}
			},
			"restore": func(t *rapid.T) {
				p := m.pick(t)
				if _, err := m.Restore(m.ctx, m.as(p.owner), p.name); m.expect(err, p.state == places.Discarded) {
					p.state = places.Open
				}
			},
		})
	})
}

func TestConflictsAreThoseThatGitFinds(t *testing.T) {
	t.Parallel()
	long := func(name string) string { return strings.Repeat(name+"\n", 20) }
	f := newFixture(t, files{"a": long("a"), "dir/b": long("b"), "dir/c": long("c")}, nil)
	changes := []files{
		{"a": "other\n"}, {"a": ""}, {"a": "", "renamed": long("a")}, {"a": "", "a/inside": "text\n"}, {"renamed": "text\n"}, {"dir/new": "text\n"},
		{"dir/b": "", "dir/c": "", "moved/b": long("b"), "moved/c": long("c")}, {"dir/b": "other\n"}, {"moved": "text\n"}, {"dir/deep/new": "text\n"},
	}
	var heads []object.ID
	for i, changed := range changes {
		heads = append(heads, f.push("agent-1", fmt.Sprint("p", i), f.trunk(), changed))
	}
	objects := f.Repo.NewQuarantine()
	defer objects.Close()
	for i, ours := range heads {
		found, err := conflicts.List(f.ctx, f.Store, f.place(fmt.Sprint("p", i)), len(heads))
		f.must(err)
		for j, theirs := range heads[:i] {
			_, want, err := objects.Merge(f.ctx, theirs, ours, f.trunk())
			f.must(err)
			var got []string
			if at := slices.IndexFunc(found, func(c conflicts.Conflict) bool { return c.Branch == fmt.Sprint("p", j) }); at >= 0 {
				got = found[at].Paths
			}
			if !slices.Equal(got, want) {
				t.Errorf("%q and %q conflict in %q, not %q", changes[i], changes[j], want, got)
			}
		}
	}
}
