package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/internal/fault"
)

type inRepo struct {
	Repo string `json:"repo" arg:"REPO" help:"the repository"`
}

type listIn struct {
	inRepo
	State string `json:"state" flag:"state" default:"open" enum:"open,all"`
	Limit int    `json:"limit" flag:"limit" value:"N" default:"10"`
}

type commentIn struct {
	inRepo
	Text  string   `json:"text" arg:"TEXT" words:"true"`
	Cites []string `json:"cites,omitempty" flag:"cite"`
}

type userIn struct {
	Name    string   `json:"name" arg:"NAME"`
	Key     string   `json:"key" flag:"key" required:"true" words:"true" file:"true"`
	Admin   bool     `json:"admin,omitempty" flag:"admin"`
	Expires Duration `json:"expires,omitempty" flag:"expires"`
}

type runIn struct {
	inRepo
	Command []string `json:"command" rest:"COMMAND" required:"true"`
}

type importIn struct {
	Lines string `json:"lines" stdin:"true"`
}

type status struct {
	Code int `json:"code"`
}

func (s status) ExitStatus() int { return s.Code }

func echo[In any](name, needs string) Op[string, string] {
	return Define(Spec[string, string, In, In]{
		Name: name, Summary: "Summary of " + name, Needs: needs,
		Run: func(_ string, _ context.Context, in In) (In, error) { return in, nil },
	})
}

var errDisk = errors.New("open /data/accounts.db: no space")

var table = NewTable(
	func(caller string, _ context.Context, needs string, _ any) error {
		if needs != "" && caller != needs {
			return fault.New(fault.Denied, "only %s may \x1b[2J", needs).Hint("ask one")
		}
		return nil
	},
	echo[listIn]("place list", ""), echo[commentIn]("place comment", ""), echo[userIn]("user add", "admin"),
	echo[runIn]("run start", ""), echo[importIn]("import", ""),
	Define(Spec[string, string, struct{}, status]{
		Name: "wait", Run: func(string, context.Context, struct{}) (status, error) { return status{7}, nil },
	}),
	Define(Spec[string, string, struct{}, status]{
		Name: "break", Run: func(string, context.Context, struct{}) (status, error) { return status{}, errDisk },
	}),
)

func call(t *testing.T, caller, line, stdin string) (exit int, stdout, stderr string) {
	t.Helper()
	argv, err := Split(line)
	if err != nil {
		t.Fatal(err)
	}
	var out, errOut bytes.Buffer
	exit, failed := table.Execute(t.Context(), caller, argv, Stdio{In: strings.NewReader(stdin), Out: &out, Err: &errOut})
	if failed != nil {
		exit = Report(&errOut, failed)
	}
	return exit, out.String(), errOut.String()
}

func TestCommandLinesBecomeInputs(t *testing.T) {
	const all = `{"repo":"demo","state":"all","limit":10}`
	for _, c := range []struct{ line, stdin, want string }{
		{"place list demo", "", `{"repo":"demo","state":"open","limit":10}`},
		{"place list demo --state=ALL", "", all},
		{"--state all place list demo", "", all},
		{"place --state all list -- demo", "", all},
		{"place list demo --state -", "\ufeffall\r\n", all},
		{"place comment demo looks good - <ok> #1", "", `{"repo":"demo","text":"looks good - <ok> #1"}`},
		{"place comment demo --cite a,b --cite --help -- --json -1", "", `{"repo":"demo","text":"--json -1","cites":["a,b","--help"]}`},
		{"place comment demo -", "\xff\xfea\x00\n\x00\n\x00", `{"repo":"demo","text":"a\n"}`},
		{"user add reviewer --key ssh-ed25519 AAAA a comment --admin", "", `{"name":"reviewer","key":"ssh-ed25519 AAAA a comment","admin":true}`},
		{"--admin user add --key ssh-ed25519 AAAA reviewer", "", `{"name":"reviewer","key":"ssh-ed25519 AAAA","admin":true}`},
		{"user add reviewer --key k --expires 1W12h", "", `{"name":"reviewer","key":"k","expires":"7d12h"}`},
		{"run start demo -- cat - '' --help", "unread", `{"repo":"demo","command":["cat","-","","--help"]}`},
		{"import", "a\nb\n", `{"lines":"a\nb"}`},
	} {
		if exit, out, stderr := call(t, "admin", "--json "+c.line, c.stdin); exit != 0 || out != c.want+"\n" {
			t.Errorf("%s: exit %d, %s%s; want %s", c.line, exit, out, stderr, c.want)
		}
	}
}

func TestRefusalsNameTheCauseAndEchoNoSecret(t *testing.T) {
	const secret = "s3cr3tT0k3n"
	private := "-----BEGIN OPENSSH " + "PRIVATE KEY-----\n" + secret
	for _, c := range []struct {
		line, stdin string
		exit        int
		want        string
	}{
		{"plcae list", "", 2, "did you mean `place list`?"},
		{"place lst", "", 2, "did you mean `place list`?"},
		{"place", "", 2, "one of: list, comment"},
		{"help nothing", "", 2, `unknown command "nothing"`},
		{secret, "", 2, "unknown command\n"},
		{"place " + secret, "", 2, "unknown command\n"},
		{"--version", "", 2, `unknown flag "--version"`},
		{"place list", "", 2, "needs REPO\nhint: usage: bailey place list REPO [--state STATE] [--limit N]"},
		{"place list ''", "", 2, "REPO is missing or empty"},
		{"place list demo " + secret, "", 2, "too many arguments"},
		{"place list demo --stat=" + secret, "", 2, "did you mean --state?"},
		{"place list demo --" + secret, "", 2, "unknown flag for"},
		{"place list demo --state " + secret, "", 2, "one of open, all"},
		{"place list demo --limit " + secret, "", 2, "whole number"},
		{"place list demo --limit 0", "", 2, "1 or more"},
		{"place list demo --json=" + secret, "", 2, "--json takes no value"},
		{"place list demo --state", "", 2, "--state needs a value"},
		{"place list - --state -", "", 2, "only one value"},
		{"place comment demo see -test.go", "", 2, "goes after --"},
		{"place comment demo -", strings.Repeat("a", maxValue+1), 1, "larger than 1.0 MiB"},
		{"user add reviewer", "", 2, "needs --key KEY"},
		{"user add reviewer --key a --key b", "", 2, "given twice"},
		{"user add reviewer --key a --expires 0s", "", 2, "positive"},
		{"run start demo make", "", 2, "COMMAND goes after --"},
		{"user add reviewer --key " + private, "", 1, "private key"},
		{"user add reviewer --key='" + private + "'", "", 1, "private key"},
		{"user add reviewer --key -", private, 1, "private key"},
		{private, "", 1, "private key"},
		{"break", "", 1, "the forge failed"},
	} {
		exit, out, stderr := call(t, "admin", c.line, c.stdin)
		if exit != c.exit || out != "" || !strings.Contains(stderr, c.want) || !strings.HasPrefix(stderr, "bailey: ") ||
			!strings.Contains(stderr, "\nhint: ") || strings.Contains(stderr, secret) || strings.Contains(stderr, "accounts.db") {
			t.Errorf("%s: exit %d, %s%s; want %d, %s", c.line, exit, out, stderr, c.exit, c.want)
		}
	}
}

func TestStatusAndError(t *testing.T) {
	if exit, out, stderr := call(t, "reviewer", "user add x --key k", ""); exit != 1 || out != "" || stderr != "bailey: only admin may \\x1b[2J\nhint: ask one\n" {
		t.Errorf("the guard's refusal: exit %d, %q, %q", exit, out, stderr)
	}
	if exit, out, _ := call(t, "", "wait", ""); exit != 7 || out != "code:  7\n" {
		t.Errorf("an output's own status: exit %d, %q", exit, out)
	}
	if _, err := table.Execute(t.Context(), "", []string{"break"}, Stdio{Err: io.Discard}); !errors.Is(err, errDisk) {
		t.Errorf("the log gets %v", err)
	}
}

func TestHelp(t *testing.T) {
	for want, lines := range map[string][]string{
		"Summary of user add":                  {"", "help", "--help", "-h", "user --help"},
		"  place list     Summary of place":    {"help place", "place --help", "place help"},
		"(one of open, all; default open)":     {"help place list", "place list --help", "-h place list --bogus"},
		`"args":"REPO -- COMMAND...","summary`: {"help run --json", "run start --help --json"},
	} {
		for _, line := range lines {
			if exit, out, stderr := call(t, "", line, ""); exit != 0 || !strings.Contains(out, want) {
				t.Errorf("%q: exit %d, %s%s; want %s", line, exit, out, stderr, want)
			}
		}
	}
}

func TestCallValidatesForEveryTransport(t *testing.T) {
	in := &listIn{inRepo: inRepo{"demo"}, State: "ALL"}
	out, err := table.Call(t.Context(), "", "place list", in)
	if want := (listIn{inRepo{"demo"}, "all", 10}); err != nil || out != want || in.State != "ALL" {
		t.Errorf("got %v, %v from %v", out, err, in)
	}
	for _, bad := range []any{nil, listIn{inRepo{"demo"}, "shut", 1}, listIn{inRepo{"demo"}, "all", -1}} {
		if _, err := table.Call(t.Context(), "", "place list", bad); fault.KindOf(err) != fault.Usage {
			t.Errorf("%v: got %v", bad, err)
		}
	}
	if _, err := table.Call(t.Context(), "reviewer", "user add", userIn{Name: "x", Key: "k"}); fault.KindOf(err) != fault.Denied {
		t.Errorf("the guard: got %v", err)
	}
}

func TestMistakesInTagsAreFound(t *testing.T) {
	for _, tags := range []reflect.StructTag{
		`json:"a"`, `flag:"a"`, `json:"a" flag:"json"`, `json:"a" rest:"A"`, `json:"a" flag:"a" enum:"x" default:"y"`,
	} {
		if _, err := paramsOf(reflect.StructOf([]reflect.StructField{{Name: "A", Type: reflect.TypeFor[string](), Tag: tags}})); err == nil {
			t.Errorf("accepted %s", tags)
		}
	}
}

// checkForwarding holds what the client relies on: the words that it sends mean what the user typed.
func checkForwarding(argv []string) error {
	typed, err := table.Parse(argv, Local{Flags: []Topic{{Name: "forge"}}})
	if err != nil && fault.KindOf(err) == fault.Internal {
		return err
	}
	if err == nil && typed.Help == "" && refusePrivateKey(typed.Words()...) == nil {
		sent, err := table.Parse(typed.Words(), Local{})
		if err != nil || sent.Help != "" {
			return fmt.Errorf("%q was sent as %q, which does not run: %w", argv, typed.Words(), err)
		}
		want, _ := typed.input(strings.NewReader("all"))
		if got, _ := sent.input(strings.NewReader("all")); !reflect.DeepEqual(got, want) || sent.JSON != typed.JSON {
			return fmt.Errorf("%q means %v, but %q means %v", argv, want, typed.Words(), got)
		}
	}
	return nil
}

func TestSentWordsMeanWhatWasTyped(t *testing.T) {
	words := rapid.SampledFrom([]string{"demo", "a", "b c", "all", "", "-", "--", "-x", "--json", "--key", "--key=k", "--cite", "--forge", "list"})
	rapid.Check(t, func(t *rapid.T) {
		for _, op := range table.Ops() {
			if err := checkForwarding(append(strings.Fields(op.Name), rapid.SliceOfN(words, 0, 6).Draw(t, "words")...)); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"--key a user add b c", "user add x --key a b --admin c", "run start x -- y", "place comment x -- -y", "help place"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if err := checkForwarding(strings.Split(line, " ")); err != nil {
			t.Fatal(err)
		}
	})
}
