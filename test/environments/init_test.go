package environments

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// Each project has a test that passes while answer.txt holds 42, and needs no package from elsewhere.
var projects = map[string]struct {
	tools string // a shell line that prints the folder of the tools
	slow  bool   // it compiles a standard library
	files rig.Files
}{
	"go": {"go env GOROOT", true, rig.Files{
		"go.mod":         "module demo\n\ngo 1.22\n",
		"answer_test.go": "package demo\n\nimport (\n\t_ \"embed\"\n\t\"testing\"\n)\n\n//go:embed answer.txt\nvar answer string\n\nfunc TestAnswer(t *testing.T) {\n\tif answer != \"42\" {\n\t\tt.Fatal(\"wrong answer\")\n\t}\n}\n",
	}},
	"node": {`dirname "$(dirname "$(node -p process.execPath)")"`, false, rig.Files{
		"package.json":      `{"name": "demo", "scripts": {"test": "node test.js"}}`,
		"package-lock.json": `{"name": "demo", "lockfileVersion": 3, "packages": {"": {"name": "demo"}}}`,
		"test.js":           `require("assert").equal(require("fs").readFileSync("answer.txt", "utf8"), "42", "wrong answer")`,
	}},
	"python": {`python3 -c 'import sys; print(sys.base_prefix)'`, false, rig.Files{
		"pyproject.toml":       "[project]\nname = \"demo\"\nversion = \"1\"\n",
		"tests/test_answer.py": "import pathlib, unittest\n\nclass Answer(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(pathlib.Path('answer.txt').read_text(), '42', 'wrong answer')\n",
	}},
	"rust": {"rustc --print sysroot", false, rig.Files{
		"Cargo.toml": "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs": "#[test]\nfn answer() {\n    assert_eq!(include_str!(\"../answer.txt\"), \"42\", \"wrong answer\");\n}\n",
	}},
}

// mountOf gives the flags that show sandboxes the folder which a shell line prints.
func mountOf(t *testing.T, line string) []string {
	if tools := strings.TrimSpace(rig.Run(t, exec.Command("sh", "-c", line)).OK()); filepath.Dir(tools) != "/" {
		return []string{"--mount", tools}
	}
	return nil
}

func TestInitWritesAHookAndACheckThatWork(t *testing.T) {
	t.Parallel()
	for language, c := range projects {
		if c.slow && !proof.Long() {
			continue
		}
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			f := rig.Start(t, mountOf(t, c.tools)...)
			p := &project{f, t, "demo", f.Seed("demo", c.files)}
			rig.Run(t, f.Admin.Command(p.clone.Dir, rig.Binary(t), "init")).OK()
			p.push(rig.Files{"answer.txt": "42"})
			p.propose("good")
			if check := p.check("good", "passed"); check.Name != "test-"+language {
				t.Errorf("the check is %s", check.Name)
			}
			if language == "go" {
				p.run(`go list -deps -f '{{.ImportPath}} stale: {{.Stale}}' testing`, "succeeded", "\ntesting stale: false")
			}
			p.clone.Commit("Break it", rig.Files{"answer.txt": "41"})
			p.clone.Git("push", "origin", "HEAD:bad").OK()
			p.check("bad", "failed", "wrong answer")
		})
	}
}

// initIn runs `bailey init` with more variables, and returns its output with the policy and the hook.
func (p *project) initIn(env ...string) string {
	command := p.Admin.Command(p.clone.Dir, "sh", "-ec", `"$0" init 2>&1; cat .bailey/policy.yaml .agents/setup`, rig.Binary(p.t))
	command.Env = append(command.Env, env...)
	return rig.Run(p.t, command).OK()
}

// startMirror serves files at an address that a sandbox reaches through its proxy. In them, MIRROR stands for its URL.
func startMirror(t *testing.T, served rig.Files) *httptest.Server {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Fatal(err)
	}
	mirror := &httptest.Server{Listener: listener, Config: &http.Server{ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, strings.ReplaceAll(served[r.URL.Path], "MIRROR", "http://"+r.Host))
		})}}
	mirror.Start()
	t.Cleanup(mirror.Close)
	return mirror
}

func TestInitAsksACargoThatHasNeverDownloaded(t *testing.T) {
	t.Parallel()
	crate := gzipped(registry.Files{"answer-1.0.0/Cargo.toml": "[package]\nname = 'answer'\nversion = '1.0.0'\n", "answer-1.0.0/src/lib.rs": "pub const IT: u8 = 42;"}.Layer())
	downloads := startMirror(t, rig.Files{"/answer/1.0.0/download": string(crate)})
	index := startMirror(t, rig.Files{"/config.json": `{"dl": "` + downloads.URL + `"}`,
		"/an/sw/answer": fmt.Sprintf(`{"name": "answer", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`, sha256.Sum256(crate))})
	f := rig.Start(t, append(mountOf(t, projects["rust"].tools), loopback)...)
	p := &project{f, t, "demo", f.Seed("demo", rig.Files{"Cargo.toml": projects["rust"].files["Cargo.toml"] + "[dependencies]\nanswer = '1'\n",
		"src/main.rs": "fn main() {}\n#[test]\nfn it() { assert_eq!(answer::IT, 42) }\n"})}
	home := t.TempDir()
	config := fmt.Sprintf("source.crates-io.replace-with = 'team'\nregistries.team.index = 'sparse+%s/'\n", index.URL)
	if err := os.WriteFile(filepath.Join(home, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	tools := rig.Run(t, exec.Command("sh", "-c", projects["rust"].tools)).OK()
	p.holds(p.initIn("CARGO_HOME="+home, "PATH="+strings.TrimSpace(tools)+"/bin:"+os.Getenv("PATH")), "has Cargo's mirror")
	p.push(rig.Files{"README.md": "A demo.\n"})
	p.propose("change")
	p.check("change", "passed", "test it ... ok")
}

func TestInitChoosesTheToolsThatAProjectNames(t *testing.T) {
	t.Parallel()
	const tested = `{"scripts": {"test": "jest"}, "packageManager": "yarn@%s"}`
	f := rig.Start(t)
	for name, c := range map[string]struct {
		files   rig.Files
		phrases []string
	}{
		"classic": {rig.Files{"package.json": fmt.Sprintf(tested, "1.22.1"), "yarn.lock": "# yarn lockfile v1\n"},
			[]string{"~/.local yarn@1.22.1\n", "yarn install --frozen-lockfile", "yarn cache clean", `yarn test"`, "npm_config_nodedir"}},
		"modern": {rig.Files{"package.json": fmt.Sprintf(tested, "4.5.0+sha512.00"), "yarn.lock": "#\n\n__metadata:\n", ".yarnrc.yml": `npmRegistryServer: "https://npm.example.com"`},
			[]string{"~/.local @yarnpkg/cli-dist@4.5.0\n", "yarn install --immutable", `yarn test"`, `- "npm.example.com"`, ".npmrc .yarnrc.yml"}},
		"committed": {rig.Files{"package.json": fmt.Sprintf(tested, "3.0.0"), "yarn.lock": "#\n\n__metadata:\n", ".yarnrc.yml": "yarnPath: .yarn/releases/y.cjs", ".yarn/releases/y.cjs": ""},
			[]string{"~/.local yarn\n", ".yarnrc.yml .yarn/releases"}},
		"groups": {rig.Files{"pyproject.toml": "[dependency-groups]\ndev = ['ruff']\ntests = ['trio', {include-group = 'dev'}]\n", "test_it.py": ""},
			[]string{"'pip>=25.1'", "--group tests pytest"}},
	} {
		p := &project{f, t, name, f.Seed(name, c.files)}
		p.holds(p.initIn(), c.phrases...)
	}
}

func TestInitHasTheHookUseTheUsersMirror(t *testing.T) {
	t.Parallel()
	const wheel = "/lib-1.0-py3-none-any.whl"
	served := rig.Files{
		"/simple/lib/": `<!DOCTYPE html><a href="` + wheel + `">lib</a>`,
		wheel: zipped(rig.Files{"lib.py": "answer = 42\n", "lib-1.0.dist-info/RECORD": "", "lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n",
			"lib-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"}),
	}
	mirror := startMirror(t, served)
	f := rig.Start(t, append(mountOf(t, projects["python"].tools), loopback)...)
	p := &project{f, t, "demo", f.Seed("demo", rig.Files{"requirements.txt": "lib\n",
		"test_lib.py": "import lib, unittest\n\nclass Lib(unittest.TestCase):\n    def test_it(self):\n        print('the answer is', lib.answer)\n"})}
	written := p.initIn("PIP_INDEX_URL=http://me:" + value + "@" + mirror.Listener.Addr().String() + "/simple")
	if p.holds(written, `PIP_INDEX_URL: "`+mirror.URL+`/simple"`, "without a login"); strings.Contains(written, value) {
		t.Fatalf("the password is in:\n%s", written)
	}
	p.push(rig.Files{"README.md": "A demo.\n"})
	p.propose("change")
	p.check("change", "passed", "the answer is 42")
}

func TestInitFindsTheHostsAndTheMembersOfAWorkspace(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	p := &project{f, t, "demo", f.Seed("demo", rig.Files{
		"Cargo.toml": "[workspace]\n", "crates/core/Cargo.toml": "", "Cargo.lock": `source = "git+https://git.example.com/lib#1"`,
		"cargo/registry/index/index.example.com-1949cf8c6b5b557f/config.json": `{"dl": "https://static.example.com/crates/{crate}"}`,
		"package.json": `{"packageManager": "pnpm@9.1.0+sha512.00"}`, "pnpm-lock.yaml": "", "pnpm-workspace.yaml": "",
		"packages/ui/package.json": "{}", "node_modules/lib/package.json": "{}",
		"requirements.txt": "",
	})}
	written := p.initIn("CARGO_HOME="+filepath.Join(p.clone.Dir, "cargo"), "npm_config_registry=https://npm.example.com/", "PIP_CONFIG_FILE=/dev/null", "PIP_INDEX_URL=")
	p.holds(written, `- "git.example.com"`, `- "index.example.com"`, `- "static.example.com"`, `- "npm.example.com"`, `npm_config_registry: "https://npm.example.com/"`,
		"pnpm-workspace.yaml packages/ui/package.json requirements.txt", "crates/core/Cargo.toml", "~/.local pnpm@9.1.0\n", "The python project has no tests")
	if strings.Contains(written, "add their hosts") || strings.Contains(written, "PIP_INDEX_URL") {
		t.Errorf("pip's own index is not simply allowed:\n%s", written)
	}
	rig.Run(t, f.Admin.Command(p.clone.Dir, rig.Binary(t), "policy", "check", ".bailey/policy.yaml")).OK()
}
