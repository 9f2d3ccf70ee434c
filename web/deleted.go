package web

import (
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
)

// sideSince is the left side of a comparison between two revisions. No operation knows it.
const sideSince = "since"

// locateDeleted turns a position on the left side of a page's diff into one that `place comment` takes.
func locateDeleted(v *visit, in *api.PlaceComment) error {
	if in.Side != "old" && in.Side != sideSince {
		return nil
	}
	shown := api.PlaceChanges{InPlace: in.InPlace, Revision: in.Revision, DiffPart: api.DiffPart{Path: in.Path}}
	if in.Side == sideSince {
		shown.Since = v.form("since")
	}
	d, err := call(v, api.PlaceChangesOp, shown)
	if err != nil || len(d.Files) == 0 {
		return err
	}
	if in.Path = d.Files[0].OldPath; in.Side == "old" {
		return nil
	}
	// The line is one of the earlier revision. After a rebase the left side also has the target's new lines, which shift it.
	in.Side, in.Revision = "new", shown.Since
	p, err := call(v, api.PlaceShowOp, in.InPlace)
	if err != nil || in.Line == 0 {
		return err
	}
	earlier, later := revisionNamed(p, shown.Since), revisionNamed(p, d.Head)
	if earlier.Base == later.Base {
		return nil
	}
	text, known := oldLine(d.Files[0], in.Line)
	for next := d.Files[0].Next; !known && next > 0; next = d.Files[0].Next {
		shown.Skip = next
		if d, err = call(v, api.PlaceChangesOp, shown); err != nil {
			return err
		}
		text, known = oldLine(d.Files[0], in.Line)
	}
	if line := findLine(v, earlier.Head, in.Path, text, in.Line); known && line > 0 {
		in.Line = line
		return nil
	}
	if line := findLine(v, later.Base, in.Path, text, in.Line); known && line > 0 {
		in.Side, in.Revision, in.Line = "old", later.Head, line
		return nil
	}
	return fault.New(fault.Invalid, "that line is in neither revision %s nor the target", shown.Since).Hint("leave the line's number out, to comment on the file")
}

func oldLine(f api.FileDiff, number int) (text string, found bool) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk.Lines {
			if line.Old == number {
				return line.Text, true
			}
		}
	}
	return "", false
}

// findLine returns the number of the line with a text that is nearest to another, or 0.
func findLine(v *visit, commit, path, text string, near int) (found int) {
	raw, _ := call(v, api.CodeRawOp, api.CodeRaw{CodeAt: api.CodeAt{InRepo: v.inRepo(), Rev: commit, Path: path}}) // a missing file has no lines
	distance := func(number int) int { return max(number-near, near-number) }
	for i, line := range strings.Split(string(raw.Content), "\n") {
		if line == text && (found == 0 || distance(i+1) < distance(found)) {
			found = i + 1
		}
	}
	return found
}
