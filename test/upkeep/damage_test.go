package upkeep

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// damaged is a forge whose repository demo has two each of Places, tasks, runs and held pushes.
type damaged struct {
	*rig.Forge
	t     *testing.T
	agent *rig.Actor
	clone *rig.Clone
	dir   string            // of the repository
	ids   map[string]string // of the one of each kind that a test damages
}

func beforeDamage(t *testing.T) damaged {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	d := damaged{Forge: f, t: t, agent: agent, clone: agent.Clone("demo"), ids: map[string]string{}}
	for _, name := range []string{"sound", "broken"} {
		d.clone.Git("checkout", "--quiet", "-b", name+"-policy", "origin/main").OK()
		d.clone.Commit("Loosen", rig.Files{".bailey/policy.yaml": "# " + name + "\n"})
		d.clone.Git("push", "origin", "HEAD").Refused("held")
		d.ids["push"] = rig.JSON[[]api.Push](f.Admin, "push", "list", "demo", "--verdict", "held")[0].ID
		d.clone.Git("checkout", "--quiet", "-b", name, "origin/main").OK()
		d.clone.Commit("Add "+name, rig.Files{name + ".txt": name + "\n"})
		d.clone.Git("push", "origin", "HEAD").OK()
		f.Admin.Run("place", "comment", "demo", name, "An early remark.").OK()
		f.Admin.Run("place", "comment", "demo", name, "A later remark.").OK()
		d.ids["place"] = rig.JSON[api.Place](agent, "place", "show", "demo", name).ID
		d.ids["task"] = rig.JSON[api.Task](agent, "task", "open", "demo", "A "+name+" task").ID
		d.ids["run"] = startRun(agent, "sound", "true")
		awaitRun(t, f, d.ids["run"], "succeeded")
	}
	f.Stop()
	dirs, err := filepath.Glob(filepath.Join(f.Data, "repos", "demo.*.git"))
	must(t, err)
	d.dir = dirs[0]
	return d
}

func (d damaged) git(args ...string) rig.Result {
	return (&rig.Clone{Dir: d.dir, Actor: d.Admin}).Git(args...)
}

// corrupt flips a byte of an object's file, and returns what puts it back.
func (d damaged) corrupt(revision string) (mend func()) {
	id := d.git("rev-parse", revision).OK()
	path := filepath.Join(d.dir, "objects", id[:2], id[2:])
	content, err := os.ReadFile(path)
	must(d.t, err)
	flip := func() {
		content[len(content)/2] ^= 0xff
		must(d.t, os.Remove(path), os.WriteFile(path, content, 0o600))
	}
	flip()
	return flip
}

// lists checks a list that must have one thing, and warn of another.
func (d damaged) lists(has, lacks string, words ...string) {
	d.t.Helper()
	got := d.Admin.Run(words...)
	if out := got.OK(); !strings.Contains(out, has) || strings.Contains(out, lacks) || !strings.Contains(got.Stderr, lacks) {
		d.t.Errorf("%v gave:\n%s\n%s", words, out, got.Stderr)
	}
}

func TestADamagedRecordHarmsNoOtherAndCanBeSetAside(t *testing.T) {
	d := beforeDamage(t)
	for _, kind := range []string{"place", "task", "run"} {
		d.corrupt("refs/bailey/" + kind + "s/" + d.ids[kind])
	}
	records, err := filepath.Glob(filepath.Join(d.dir, "bailey", "pushes", "*."+d.ids["push"]+".*.json"))
	must(t, err)
	must(t, os.WriteFile(records[0], []byte("{"), 0o600), os.RemoveAll(filepath.Join(d.dir, "bailey", "index")))
	d.Start()

	d.lists("sound", "broken ("+d.ids["place"]+")", "place", "list", "demo", "--state", "all")
	d.lists("A sound task", d.ids["task"], "task", "list", "demo")
	d.lists("succeeded", d.ids["run"], "run", "list", "demo")
	d.lists("sound-policy", d.ids["push"], "push", "list", "demo", "--verdict", "held")
	d.lists("sound-policy", d.ids["place"], "inbox")
	d.lists("sound", d.ids["run"], "events", "demo")
	d.lists("A sound task", d.ids["task"], "search", "demo", "task")
	for kind, id := range d.ids {
		d.Admin.Run(kind, "show", "demo", id).Refused(id, "is damaged", "bailey doctor")
	}
	d.Admin.Run("place", "promote", "demo", "broken").Refused("the Place broken", "is damaged")
	d.clone.Commit("More", rig.Files{"more.txt": "more\n"})
	d.clone.Git("push", "origin", "broken").Refused("the Place broken", "is damaged")

	d.clone.Git("checkout", "--quiet", "sound").OK()
	d.clone.Commit("More", rig.Files{"more.txt": "more\n"})
	d.clone.Git("push", "origin", "sound").OK()
	awaitRun(t, d.Forge, startRun(d.agent, "sound", "true"), "succeeded")
	d.Admin.Run("place", "promote", "demo", "sound").OK()

	doctor := func(args ...string) rig.Result {
		return bailey(t, d.Forge, append([]string{"doctor", "--data", d.Data}, args...)...)
	}
	report := doctor()
	var setAside []string
	for _, id := range d.ids {
		report.Refused(id)
		if setAside = append(setAside, "--set-aside", id); !strings.Contains(report.Stdout, "--set-aside "+id) {
			t.Errorf("doctor names no fix for %s:\n%s", id, report.Stdout)
		}
	}
	doctor(setAside...).Refused("already running")
	sound := rig.JSON[api.Place](d.Admin, "place", "show", "demo", "sound").ID
	d.Stop()
	doctor("--set-aside", sound).Refused("only a damaged one")
	doctor(setAside...).OK()
	d.git("fsck", "--strict").OK()
	if kept := d.git("log", "refs/bailey/set-aside/places/"+d.ids["place"]).OK(); !strings.Contains(kept, "An early remark.") {
		t.Errorf("the sound records are gone:\n%s", kept)
	}

	d.Start()
	for _, words := range [][]string{{"inbox"}, {"run", "list", "demo"}, {"events", "demo"}, {"search", "demo", "task"}} {
		if got := d.Admin.Run(words...); got.Status != 0 || got.Stderr != "" {
			t.Errorf("%v still says: %s", words, got.Stderr)
		}
	}
	d.clone.Git("push", "origin", "broken:again").OK()
	d.Admin.Run("place", "promote", "demo", "again").OK()
	d.Check("demo")
	d.Admin.Run("repo", "purge", "demo", "--secret", "An early remark.", "--yes").OK()
	if _, err := os.Stat(filepath.Join(d.dir, "bailey", "set-aside")); !os.IsNotExist(err) || len(d.Holding("An early remark.")) > 0 {
		t.Errorf("a purge has left what was set aside: %v", err)
	}
}

func TestAPlaceOnADamagedOneWaitsUntilThatIsMended(t *testing.T) {
	d := beforeDamage(t)
	d.Start()
	d.clone.Commit("Build on it", rig.Files{"top.txt": "top\n"})
	d.clone.Git("push", "origin", "HEAD:top").OK()
	d.Admin.Run("place", "promote", "demo", "sound").OK()
	d.Stop()
	mend := d.corrupt("refs/bailey/places/" + d.ids["place"])
	d.Start()
	d.lists("needs a damaged record", d.ids["place"], "inbox")
	d.Admin.Run("place", "promote", "demo", "top").Refused("the Place broken", "is damaged")
	mend()
	if got := d.Admin.Run("place", "list", "demo"); !strings.Contains(got.OK(), "broken") || got.Stderr != "" {
		t.Errorf("once it is mended:\n%s%s", got.Stdout, got.Stderr)
	}
	d.Admin.Run("place", "promote", "demo", "top").OK()
}

func TestDamageInsideAChainIsNamedAndCanBeSetAside(t *testing.T) {
	d := beforeDamage(t)
	d.corrupt("refs/bailey/places/" + d.ids["place"] + "^")
	d.Start()
	d.Admin.Run("place", "show", "demo", "broken").Refused("the Place broken", "is damaged")
	d.Admin.Run("inbox").OK()
	d.Admin.Run("place", "promote", "demo", "sound").OK()
	d.Stop()
	bailey(t, d.Forge, "doctor", "--data", d.Data, "--set-aside", d.ids["place"]).OK()
	d.Start()
	d.Check("demo")
}

func TestADamagedEpisodeHarmsNoOtherAndCanBeSetAside(t *testing.T) {
	const chain = "refs/bailey/memory/episodes"
	for name, damage := range map[string]struct {
		revision, lost string
		indexed        bool
	}{
		"inside the chain, with no index": {chain + "~2", "second", false},
		"inside the chain, once indexed":  {chain + "~2", "second", true},
		"at the tip":                      {chain, "fourth", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := rig.Start(t)
			f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
			notes := []string{"first", "second", "third", "fourth"}
			for _, note := range notes {
				f.Admin.Run("memory", "add", "demo", "The "+note+" fact.").OK()
			}
			f.Admin.Run("memory", "list", "demo").OK()
			f.Stop()
			dirs, err := filepath.Glob(filepath.Join(f.Data, "repos", "demo.*.git"))
			must(t, err)
			d := damaged{Forge: f, t: t, dir: dirs[0]}
			d.corrupt(damage.revision)
			if !damage.indexed {
				must(t, os.RemoveAll(filepath.Join(d.dir, "bailey", "index")))
			}
			answers := func(warns bool) {
				t.Helper()
				for _, words := range [][]string{{"memory", "list", "demo"}, {"memory", "recall", "demo", "fact"}, {"search", "demo", "fact"}} {
					got := d.Admin.Run(words...)
					for _, note := range notes {
						if strings.Contains(got.OK(), "The "+note+" fact.") == (note == damage.lost) || strings.Contains(got.Stderr, "is damaged") != warns {
							t.Fatalf("%v gave:\n%s\n%s", words, got.Stdout, got.Stderr)
						}
					}
				}
			}
			d.Start()
			answers(true)
			notes = append(notes, "fifth")
			d.Admin.Run("memory", "add", "demo", "The fifth fact.").OK()
			answers(true)
			d.Stop()

			report := bailey(t, d.Forge, "doctor", "--data", d.Data)
			fix := regexp.MustCompile(`--set-aside (\w+)`).FindStringSubmatch(report.Stdout)
			if report.Status == 0 || fix == nil {
				t.Fatalf("doctor names no fix:\n%s", report.Stdout)
			}
			bailey(t, d.Forge, "doctor", "--data", d.Data, "--set-aside", fix[1]).OK()
			d.git("fsck", "--strict").OK()
			d.Start()
			answers(false)
			if trusted := rig.JSON[[]api.Episode](d.Admin, "memory", "list", "demo", "--trust", "promoted"); len(trusted) != len(notes)-1 {
				t.Errorf("the episodes that a maintainer wrote are now %+v", trusted)
			}
			d.Check("demo")
		})
	}
}
