package site

import (
	"path/filepath"
	"slices"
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
