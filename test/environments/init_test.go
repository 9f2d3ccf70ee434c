package environments

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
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

func TestInitWritesAHookAndACheckThatWork(t *testing.T) {
	t.Parallel()
	for language, c := range projects {
		if c.slow && !proof.Long() {
			continue
		}
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			var flags []string
			if tools := strings.TrimSpace(rig.Run(t, exec.Command("sh", "-c", c.tools)).OK()); filepath.Dir(tools) != "/" {
				flags = []string{"--mount", tools}
			}
			f := rig.Start(t, flags...)
			p := &project{f, t, "demo", f.Seed("demo", c.files)}
			rig.Run(t, f.Admin.Command(p.clone.Dir, rig.Binary(t), "init")).OK()
			p.push(rig.Files{"answer.txt": "42"})
			p.propose("good")
			if check := p.check("good", "passed"); check.Name != "test-"+language {
				t.Errorf("the check is %s", check.Name)
			}
			p.clone.Commit("Break it", rig.Files{"answer.txt": "41"})
			p.clone.Git("push", "origin", "HEAD:bad").OK()
			p.check("bad", "failed", "wrong answer")
		})
	}
}
