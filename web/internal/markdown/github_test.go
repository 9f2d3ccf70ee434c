package markdown

import (
	"strings"
	"testing"
)

func TestLinksAboveTheRootLeadWhereGitHubsWould(t *testing.T) {
	links := Links{Pages: "/r/-/tree/main", Files: "/r/-/raw/abc", Folder: "docs"}
	for source, want := range map[string]string{
		"[a](../../../issues/new?template=bug.md)": `href="/r/-/tasks"`,
		"[a](../../../pulls)":                      `href="/r/-/places"`,
		"[a](../../../releases/latest)":            `href="/r/-/releases"`,
		"[a](../../../releases/tag/v1.0)":          `href="/r/-/releases/v1.0"`,
		"[a](../../../tags)":                       `href="/r/-/refs?kind=tags"`,
		"[a](../../../commits)":                    `href="/r/-/history"`,
		"[a](../../../blob/v1/x%20y.go#L3)":        `href="/r/-/tree/v1/x%20y.go#L3"`,
		"[a](../../dev/README.md)":                 `href="/r/-/tree/dev/README.md"`,
		"[a](../../..)":                            `href="/r"`,
		"[a](../issues)":                           `href="/r/-/tree/main/issues"`,
		"[a](../../../wiki)":                       `<a rel="nofollow">a</a>`,
		"![a](../../../blob/dev/a.png?raw=true)":   `src="/r/-/raw/dev/a.png"`,
		"![a](../../../archive/main.zip)":          `<span class="picture">a</span>`,
	} {
		if got := string(Document(source, links)); !strings.Contains(got, want) {
			t.Errorf("%q:\n got %s\nwant %s", source, got, want)
		}
	}
}
