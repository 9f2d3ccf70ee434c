package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

// discussedPlace is a Place of 20 files with comments on their lines, and a browser that is signed in.
type discussedPlace struct {
	placesForge
	reader *pageReader
}

func newDiscussedPlace(b *testing.B, comments int) discussedPlace {
	const files, lines = 20, 50
	f := discussedPlace{newPlacesForge(b, "promotion: {approvals: 1}\n", 1), newPageReader()}
	change := rig.Files{}
	for i := range files {
		var text strings.Builder
		for line := range lines {
			fmt.Fprintf(&text, "line %d of file %d\n", line, i)
		}
		change[fmt.Sprint("text-", i)] = text.String()
	}
	clone := f.agent.Clone("demo")
	clone.Commit("Add files", change)
	clone.Git("push", "origin", "HEAD:discussed").OK()
	for i := range comments {
		f.call("place/comment", fmt.Sprintf(`{"repo": "demo", "place": "discussed", "text": "Remark %d is about **this** line.", "path": "text-%d", "line": %d}`, i, i%files, 1+i/files))
	}
	signedIn, err := f.reader.PostForm(f.Admin.Run("login").OK(), nil)
	if err != nil {
		b.Fatal(err)
	}
	signedIn.Body.Close()
	return f
}

// BenchmarkComments sets a Place with 1,000 comments against one with 100.
func BenchmarkComments(b *testing.B) {
	few, many := newDiscussedPlace(b, 100), newDiscussedPlace(b, 1000)
	compare := func(name string, work func(*testing.B, discussedPlace)) {
		b.Run(name, func(b *testing.B) { proof.Compare(b, few, many, func(f discussedPlace) { work(b, f) }) })
	}
	compare("page", func(b *testing.B, f discussedPlace) {
		f.reader.read(b, "http://"+f.HTTP+"/demo/-/places/discussed", "Remark")
	})
	compare("show", func(_ *testing.B, f discussedPlace) { f.Admin.Run("place", "show", "demo", "discussed").OK() })
	compare("show-api", func(_ *testing.B, f discussedPlace) { f.call("place/show", `{"repo": "demo", "place": "discussed"}`) })
	compare("comment", func(_ *testing.B, f discussedPlace) {
		f.Admin.Run("place", "comment", "demo", "discussed", "One more.", "--path", "text-0", "--line", "1").OK()
	})
	compare("comment-api", func(_ *testing.B, f discussedPlace) {
		f.call("place/comment", `{"repo": "demo", "place": "discussed", "text": "One more.", "path": "text-0", "line": 1}`)
	})
}
