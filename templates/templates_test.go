package templates

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEveryPageParses(t *testing.T) {
	pages, _ := files.ReadDir("pages")
	for _, page := range pages {
		if parsed, err := parse(strings.TrimSuffix(page.Name(), ".html")); err != nil || parsed.Lookup("content") == nil {
			t.Errorf("%s defines no content: %v", page.Name(), err)
		}
	}
}

// The browser would refuse these, but only on a page that some test happens to open.
func TestNothingIsInlineOrMissing(t *testing.T) {
	inline, iconName := regexp.MustCompile(`\s(style|on[a-z]+)=|<style|<script>|(src|href)="(https?:)?//`), regexp.MustCompile(`icon "(\w+)"`)
	names, _ := fs.Glob(files, "*/*.html")
	for _, name := range append(names, Layout) {
		source, _ := files.ReadFile(name)
		if found := inline.Find(source); found != nil {
			t.Errorf("%s has %s", name, found)
		}
		for _, use := range iconName.FindAllSubmatch(source, -1) {
			if icon(string(use[1])) == "" {
				t.Errorf("%s uses the unknown %s", name, use[0])
			}
		}
	}
}

func TestMessagesStayText(t *testing.T) {
	if got := ticks("run `a <b>` or `<c>"); got != "run <code>a &lt;b&gt;</code> or `&lt;c&gt;" {
		t.Errorf("got %s", got)
	}
	if got := badge("<b>"); got != `<span class="badge ">&lt;b&gt;</span>` {
		t.Errorf("got %s", got)
	}
}

func TestRelativeTimes(t *testing.T) {
	now := time.Date(2026, time.March, 31, 12, 0, 0, 0, time.UTC)
	for offset, want := range map[time.Duration]string{
		-time.Second: "just now", 30 * time.Second: "in 30 s", -90 * time.Second: "1 min ago", -time.Hour: "1 hour ago",
		50 * time.Hour: "in 2 days", -30 * 24 * time.Hour: "1 Mar 2026",
	} {
		if got := relative(now.Add(offset), now); got != want {
			t.Errorf("%v is %q, not %q", offset, got, want)
		}
	}
}
