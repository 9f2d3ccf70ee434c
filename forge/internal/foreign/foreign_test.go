package foreign

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for typed, want := range map[string]string{
		"https://example.com/team/demo.git":         "https://example.com/team/demo.git ",
		"HTTPS://example.com/demo/\r\n":             "https://example.com/demo ",
		"https://dev:hunter2@example.com/demo":      "https://dev@example.com/demo hunter2",
		"https://hunter2@example.com/demo":          "https://example.com/demo hunter2",
		"git@example.com:team/demo.git":             "ssh://git@example.com/~/team/demo.git ",
		"example.com:/srv/demo":                     "ssh://example.com/srv/demo ",
		"git@[2001:db8::1]:demo":                    "ssh://git@[2001:db8::1]/~/demo ",
		"ssh://git@example.com:2222/team/demo.git/": "ssh://git@example.com:2222/team/demo.git ",
	} {
		u, password, err := Parse(typed)
		if err != nil || u.String()+" "+password != want {
			t.Errorf("%q gives %v, %q, %v", typed, u, password, err)
		}
	}
	for _, typed := range []string{
		"", "/srv/hunter2", "../hunter2", "file:///srv/hunter2", "git://example.com/hunter2", "ext::sh -c hunter2", "fd::3",
		"https://example.com", "https://dev:hunter2@/demo", "https://example.com/demo?hunter2", "--upload-pack=hunter2",
	} {
		if _, _, err := Parse(typed); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", typed, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("https://dev:secret@example.com/demo")
	f.Add("git@example.com:team/demo.git")
	f.Fuzz(func(t *testing.T, typed string) {
		u, _, err := Parse(typed)
		if err != nil {
			return
		}
		if again, _, err := Parse(u.String()); err != nil || again.Host != u.Host || again.Path != u.Path {
			t.Errorf("%q is stored as %q, which reads as %v, %v", typed, u, again, err)
		}
		if _, kept := u.User.Password(); kept {
			t.Errorf("%q keeps its password", typed)
		}
	})
}
