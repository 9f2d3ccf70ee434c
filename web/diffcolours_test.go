package web

import (
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/syntax"
)

func TestTheFilesOfAPageAreColouredTogetherUnlessFolded(t *testing.T) {
	view := &diffView{}
	for i, line := range []string{"// a comment", `"a string"`, "func"} {
		view.Shown = append(view.Shown, &fileView{diff: view, FileDiff: api.FileDiff{Path: "a.go", Reviewed: i == 2,
			New:   api.FileSide{Size: syntax.MaxSize + 1}, // so that only the hunk is read
			Hunks: []api.Hunk{{Lines: []api.DiffLine{{New: 1, Text: line}}}}}})
	}
	for i, want := range []syntax.Class{syntax.Comment, syntax.String, syntax.Keyword} {
		if ready := view.Shown[i].coloured != nil; ready != (i == 1) {
			t.Errorf("that file %d was coloured ahead is %v", i, ready)
		}
		if _, after := view.Shown[i].colours(t.Context()); len(after.Line(1)) != 1 || after.Line(1)[0].Class != want {
			t.Errorf("file %d has the colours %v", i, after)
		}
	}
}
