package job

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestInputsAreReadAsPeopleWriteThem(t *testing.T) {
	got, err := hook{script: "#!/bin/sh\n#Inputs: ./go.mod, go.sum\n  # inputs : web/\necho inputs: no\n"}.inputs()
	if want := []string{"go.mod", "go.sum", "web"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q: %v", got, err)
	}
	for _, bad := range []string{"../x", "/etc/passwd", "*.lock", "."} {
		if _, err := (hook{script: "# inputs: " + bad}).inputs(); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func FuzzInputsStayInsideTheRepository(f *testing.F) {
	f.Add("#!/bin/sh\n# inputs: ./go.mod, web/../go.sum\r\n")
	f.Fuzz(func(t *testing.T, script string) {
		paths, err := hook{script: script}.inputs()
		if len(paths) > maxInputs || slices.ContainsFunc(paths, func(path string) bool { return !filepath.IsLocal(path) }) || (err != nil && fault.KindOf(err) != fault.Invalid) {
			t.Errorf("got %q: %v", paths, err)
		}
	})
}

func FuzzAHookHasOneInterpreterHoweverItIsSaved(f *testing.F) {
	for _, script := range []string{"", "#!", "#! \t\necho", "#!/usr/bin/env python3 -u\nprint()\n", "echo\n#!/bin/bash\n"} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		var clean, windows hook
		if clean.parse(SetupHook, []byte(script)) != nil || clean.script != script || strings.Contains(script, "\r") {
			return
		}
		interpreter := clean.command[:len(clean.command)-1]
		if len(interpreter) == 0 || slices.Contains(interpreter, "") {
			t.Fatalf("it is run by %q", clean.command)
		}
		err := windows.parse(SetupHook, []byte("\ufeff"+strings.ReplaceAll(script, "\n", "\r\n")))
		if err != nil || windows.script != script || !slices.Equal(windows.command[4:], interpreter) {
			t.Errorf("saved on Windows it is run by %q, and not by %q: %v", windows.command, interpreter, err)
		}
	})
}
