package policy

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestEnvironmentIsReadAsTyped(t *testing.T) {
	p, err := Parse([]byte(`
environment:
  image: registry.example.com/team/dev:1
  env: {Mixed: " a b ", EMPTY: "", VERSION: 1.10}
  services:
    - {name: db, image: "registry.example.com/postgres:17", env: {POSTGRES_DB: app}, ready: pg_isready}
    - {name: cache, run: redis-server, hosts: [Cache, redis.internal], timeout: 5s}
`))
	if err != nil {
		t.Fatal(err)
	}
	want := Environment{Image: "registry.example.com/team/dev:1", Env: []string{"EMPTY=", "Mixed= a b ", "VERSION=1.10"}, Services: []Service{
		{Name: "db", Image: "registry.example.com/postgres:17", Env: []string{"POSTGRES_DB=app"}, Ready: "pg_isready", Timeout: time.Minute},
		{Name: "cache", Run: "redis-server", Hosts: []string{"cache", "redis.internal"}, Timeout: 5 * time.Second},
	}}
	if !reflect.DeepEqual(p.Environment, want) || len(want.Images()) != 2 {
		t.Errorf("got %+v, with the images %q", p.Environment, p.Environment.Images())
	}
}

func TestEnvironmentMistakes(t *testing.T) {
	for section, want := range map[string]string{
		`{image: "https://registry.example.com/dev"}`:   "must be an image's name",
		`{image: "registry.example.com/dev@sha256:12"}`: "must be an image's name",
		`{env: [A=1]}`:             `"NAME: value" pairs`,
		`{env: {A=B: 1}}`:          "cannot be the name of a variable",
		`{env: {A: 1, A: 2}}`:      "duplicate key A",
		`{env: {A: "\0"}}`:         "NUL",
		`{env: {A: [1]}}`:          "single value",
		`{env: {BAILEY_RUN: x}}`:   "the forge's own",
		`{services: [{name: db}]}`: "needs an image key, a run key or both",
		`{services: [{name: a, run: x}, {name: a, run: y}]}`: "duplicate name",

		`{services: [{name: a, run: x, hosts: ["db:5432"]}]}`:                                       "must be a host's name",
		`{services: [{name: a, run: x, hosts: [` + strings.Repeat("a,", 17) + `]}]}`:                "more than 16 host names",
		"{services: [{name: a, run: x, hosts: [test]}]}\nnetwork: {setup: ['*.example.test:8443']}": "would not reach *.example.test:8443",
	} {
		if _, err := Parse([]byte("environment: " + section)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", section, err, want)
		}
	}
}

func TestTheEnvironmentIsInTheKeyOfEachCheckThatRunsInIt(t *testing.T) {
	inside, outside := map[string]bool{}, map[string]bool{}
	sections := []string{"{}", "{image: registry.example.com/a}", "{env: {A: 1}}", "{env: {A: 2}}", "{services: [{name: a, run: x}]}", "{services: [{name: a, run: y}]}",
		"{services: [{name: a, run: y, hosts: [a]}]}"}
	for _, section := range sections {
		p, err := Parse([]byte("promotion: {checks: [{name: t, run: make}, {name: ci, reporter: bot}]}\nenvironment: " + section))
		if err != nil {
			t.Fatal(err)
		}
		inside[p.Promotion.Checks[0].Key()], outside[p.Promotion.Checks[1].Key()] = true, true
	}
	if len(inside) != len(sections) || len(outside) != 1 {
		t.Errorf("%d keys inside, and %d outside", len(inside), len(outside))
	}
}
