package starter

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// testNames are what projects call the extra or the group that their tests need, the likeliest first.
var testNames = []string{"test", "tests", "testing", "dev"}

func (p project) pythonProject() *recipe {
	const (
		python = "~/.venv/bin/python"
		pip    = python + " -m pip install --disable-pip-version-check "
	)
	requirements := p.among("requirements.txt", "requirements-dev.txt", "requirements-test.txt")
	inputs := append(p.among("pyproject.toml", "setup.py", "setup.cfg"), requirements...)
	if len(inputs) == 0 {
		return nil
	}
	r := &recipe{Language: "python", Inputs: inputs, Setup: []string{"python3 -m venv --system-site-packages ~/.venv"},
		registry: pipRegistry}
	install := p.pythonPackage()
	if group := p.pythonTestGroup(); group != "" {
		r.Setup, install = append(r.Setup, pip+"'pip>=25.1'"), append(install, "--group", group) // the first that knows groups
	}
	for _, name := range requirements {
		install = append(install, "-r", name)
	}
	if folder, ok := p.unittestFolder(); ok {
		r.Check = python + " -m unittest discover -s " + folder
	} else if p.hasPythonTests() { // pytest fails if it finds none
		r.Check, install = python+" -m pytest", append(install, "pytest")
	}
	if len(install) > 0 {
		r.Setup = append(r.Setup, pip+strings.Join(install, " "))
	}
	return r
}

// pythonPackage returns the arguments that install the project itself, if its tests need that.
func (p project) pythonPackage() []string {
	var manifest struct {
		Project struct {
			Dependencies []string
			Extras       map[string][]string `toml:"optional-dependencies"`
		}
		Tool struct{ Poetry *struct{} }
	}
	_ = toml.Unmarshal(p.read("pyproject.toml"), &manifest) // a broken one has no dependencies
	for _, extra := range testNames {
		if len(manifest.Project.Extras[extra]) > 0 {
			return []string{"-e", "'.[" + extra + "]'"}
		}
	}
	if len(manifest.Project.Dependencies) > 0 || manifest.Tool.Poetry != nil || p.has("setup.py") || (p.has("pyproject.toml") && p.has("src")) {
		return []string{"-e", "."}
	}
	return nil
}

// pythonTestGroup names the dependency group that the tests need, if there is one.
func (p project) pythonTestGroup() string {
	var manifest struct {
		Groups map[string][]any `toml:"dependency-groups"` // each a requirement, or another group
	}
	_ = toml.Unmarshal(p.read("pyproject.toml"), &manifest) // a broken one has no groups
	for _, name := range testNames {
		if len(manifest.Groups[name]) > 0 {
			return name
		}
	}
	return ""
}

func (p project) hasPythonTests() (found bool) {
	isTest := regexp.MustCompile(`^(test.*|.*_test)\.py$`)
	_ = fs.WalkDir(p, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && name != "." && (entry.Name()[0] == '.' || p.has(name+"/pyvenv.cfg")):
			return fs.SkipDir
		case isTest.MatchString(entry.Name()):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// unittestFolder finds tests that all need only the standard library's runner.
func (p project) unittestFolder() (string, bool) {
	var files []string
	for _, pattern := range []string{"test*.py", "*/test*.py", "*/*/test*.py"} {
		found, _ := fs.Glob(p, pattern) // fails only on a malformed pattern
		files = append(files, found...)
	}
	if len(files) == 0 {
		return "", false
	}
	folder := path.Dir(files[0])
	return folder, slices.Contains([]string{".", "test", "tests"}, folder) && !slices.ContainsFunc(files, func(name string) bool {
		source := string(p.read(name))
		return path.Dir(name) != folder || !strings.Contains(source, "TestCase") || strings.Contains(source, "pytest")
	})
}
