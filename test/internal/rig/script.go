package rig

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Command is a word that scripts can use.
type Command = func(ts *testscript.TestScript, negated bool, args []string)

// Script is one running script's forge and actors.
type Script struct {
	*Forge
	Actors map[string]*Actor
	T      testing.TB
}

// Of returns the state of a running script, for a package's own commands.
func Of(ts *testscript.TestScript) *Script { return ts.Value(scriptKey{}).(*Script) }

type scriptKey struct{}

// Scripts runs each testdata/*.txtar against a forge of its own, starting as its admin.
//
// $FORGE is the forge's SSH URL, $HTTP its HTTP one, $DATA its data directory, $CACHES its [Forge.Caches], $LOG its log, $KEYS
// the folder of each NAME.key and NAME.key.pub, and $SECRET a made-up credential. Beside testscript's own
// commands and the extra ones, there are:
//
//	bailey ARGS, git ARGS     the real programs
//	human NAME...             add users
//	agent NAME...             add agents that the current actor owns
//	as NAME                   act as one of them, or as a stranger
//	seed REPO WRITER...       create REPO, import ./REPO into it, and grant
//	put PATH LINE...          write a file, making its folders
//	commit MESSAGE            commit everything, and set $HEAD
//	json PATH VALUE           check the last JSON output: json 0.findings.# 2, json kind=push.actor admin
//	capture NAME [PATH]       set a variable from the last output, or from a part of its JSON
//	forge stop|kill|start     start takes more flags
//	forge lose-workspaces     while it is stopped
//	check REPO                git fsck and bailey verify, on a fresh clone
func Scripts(t *testing.T, extra map[string]Command) {
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts found: %v", err)
	}
	commands := map[string]Command{
		"bailey": program("bailey"), "git": program("git"), "human": addHumans, "agent": addAgents, "as": actAs, "seed": seed,
		"put": put, "commit": commit, "json": checkJSON, "capture": capture, "forge": control,
		"check": func(ts *testscript.TestScript, _ bool, args []string) { Of(ts).Check(args[0]) },
	}
	maps.Copy(commands, extra)
	testscript.Run(t, testscript.Params{Files: scripts, Cmds: commands, Setup: setUp})
}

func setUp(env *testscript.Env) error {
	t := env.T().(testing.TB)
	f := Start(t)
	env.Values[scriptKey{}] = &Script{f, map[string]*Actor{f.Admin.Name: f.Admin}, t}
	env.Vars = append(append(env.Vars, f.Admin.Env()...),
		"PATH="+filepath.Dir(Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"), "HOME="+env.WorkDir, "ACTOR="+f.Admin.Name,
		"FORGE=ssh://git@"+f.SSH, "HTTP=http://"+f.HTTP, "DATA="+f.Data, "CACHES="+f.Caches(), "LOG="+filepath.Join(f.Dir, "server.log"), "KEYS="+f.Dir, "SECRET="+Secret())
	return nil
}

// program sets $STATUS, so that a script can tell a refusal from wrong usage.
func program(name string) Command {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		err, status := ts.Exec(name, args...), 0
		if exit, ok := err.(interface{ ExitCode() int }); ok {
			status = exit.ExitCode()
		}
		ts.Setenv("STATUS", strconv.Itoa(status))
		if negated == (err == nil) {
			ts.Fatalf("%s: unexpected outcome: %v", name, err)
		}
	}
}

func addHumans(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		Of(ts).Actors[name] = Of(ts).Human(name)
	}
}

func addAgents(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		Of(ts).Actors[name] = Of(ts).Actors[ts.Getenv("ACTOR")].Agent(name)
	}
}

func actAs(ts *testscript.TestScript, _ bool, args []string) {
	s, name := Of(ts), args[0]
	if s.Actors[name] == nil {
		s.Actors[name] = s.Stranger(name)
	}
	for _, setting := range append(s.Actors[name].Env(), "ACTOR="+name) {
		key, value, _ := strings.Cut(setting, "=")
		ts.Setenv(key, value)
	}
}

func seed(ts *testscript.TestScript, _ bool, args []string) {
	repo, owner := args[0], Of(ts).Actors[ts.Getenv("ACTOR")]
	owner.Run("repo", "create", repo).OK()
	for _, writer := range args[1:] {
		owner.Run("repo", "grant", repo, writer, "writer").OK()
	}
	c := &Clone{ts.MkAbs(repo), owner}
	ts.Check(os.MkdirAll(c.Dir, 0o755))
	c.Git("init").OK()
	c.Git("remote", "add", "origin", Of(ts).URL(repo)).OK()
	ts.Setenv("HEAD", c.Commit("Start", nil))
	c.Git("push", "--set-upstream", "origin", "main").OK()
}

func put(ts *testscript.TestScript, _ bool, args []string) {
	(&Clone{ts.MkAbs("."), Of(ts).Admin}).Write(Files{args[0]: strings.Join(args[1:], "\n") + "\n"})
}

func commit(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv("HEAD", (&Clone{ts.MkAbs("."), Of(ts).Admin}).Commit(args[0], nil))
}

func control(ts *testscript.TestScript, _ bool, args []string) {
	switch f := Of(ts); args[0] {
	case "lose-workspaces":
		f.loseWorkspaces()
	case "stop":
		f.Stop()
	case "kill":
		f.Kill()
	case "start":
		f.Flags = append(f.Flags, args[1:]...)
		f.Start()
	default:
		ts.Fatalf("usage: forge stop|kill|start|lose-workspaces")
	}
}

// checkJSON takes a VALUE that starts with ~ for a regular expression.
func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	got, want := jsonAt(ts, args[0]), args[1]
	matches := got == want
	if pattern, ok := strings.CutPrefix(want, "~"); ok {
		matches = regexp.MustCompile(pattern).MatchString(got)
	}
	if matches == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) == 1 {
		ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
	} else {
		ts.Setenv(args[0], jsonAt(ts, args[1]))
	}
}

func jsonAt(ts *testscript.TestScript, path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	decoder.UseNumber()
	ts.Check(decoder.Decode(&value))
	for step := range strings.SplitSeq(path, ".") {
		list, isList := value.([]any)
		fields, _ := value.(map[string]any)
		field, isField := fields[step]
		switch index, err := strconv.Atoi(step); {
		case isList && step == "#":
			value = len(list)
		case isList && err == nil && index < len(list):
			value = list[index]
		case isList && strings.Contains(step, "="):
			value = firstWith(list, step)
		case isField:
			value = field
		default:
			ts.Fatalf("the output has no %s", path)
		}
	}
	return fmt.Sprint(value)
}

// firstWith takes a condition of the form KEY=VALUE. It is nil if no item meets that.
func firstWith(list []any, condition string) any {
	key, want, _ := strings.Cut(condition, "=")
	for _, item := range list {
		if fields, _ := item.(map[string]any); fields[key] == want {
			return item
		}
	}
	return nil
}
