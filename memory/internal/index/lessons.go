package index

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/memory/internal/anchor"
	"github.com/bailey-forge/bailey/memory/internal/record"
	"github.com/bailey-forge/bailey/places"
	"github.com/bailey-forge/bailey/places/review"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/diff"
	"github.com/bailey-forge/bailey/refs/object"
)

const (
	maxLessonLines = 20
	maxLessonBytes = 8 << 10 // of cited text; past it the whole file is cited
	// nearLines is how far from a comment's line a change still answers it, as a check that is added below a call does.
	nearLines = 1
	// firstTeachingVersion is that of the first records of Places whose comments became lessons. Whoever
	// promoted an earlier one vouched for its episodes without these, so they must not turn up trusted.
	firstTeachingVersion = 2
)

// proposeLessons makes an episode of each human's line comment that a later revision has acted on.
// added is how many of the chain's operations are new. Only the revisions among those are looked at.
func (x *Index) proposeLessons(u refs.Update, added int) error {
	operations, err := places.OperationsOf(x.Objects, refs.Update{Ref: u.Ref, New: u.New})
	if err != nil {
		return err
	}
	revisions := map[int]places.Place{}
	var comments []places.Operation
	for i, op := range operations {
		if c := op.Comment; c != nil && c.Line > 0 && c.ReplyTo == "" && !op.Actor.Agent && op.Actor.Run == "" && refs.PeerOf(op.Actor.Name) == "" {
			comments = append(comments, op)
		}
		if !op.Revises {
			continue
		}
		if revisions[op.Place.Revision] = op.Place; i < len(operations)-added || op.Version < firstTeachingVersion {
			continue
		}
		for _, comment := range comments {
			if err := x.proposeLesson(comment, revisions[comment.Comment.Revision], op.Place); err != nil && !object.IsMissing(err) {
				return err
			}
		}
	}
	return nil
}

// proposeLesson cites the lines as the revision now has them, so that the lesson is current once they land.
func (x *Index) proposeLesson(op places.Operation, then, now places.Place) error {
	c := op.Comment
	id := outcomeID(record.Review, now.ID+"/"+c.ID, time.Unix(0, 0))
	text := c.Text
	if suggestion, found := review.ParseSuggestion(text); found { // its code teaches nothing that the cited lines do not
		text = suggestion.Remark
	}
	if text == "" || x.Graph.Written(id) || x.Graph.Pending.Has(id) || then.Head.IsZero() {
		return nil
	}
	before, err := linesAt(x.Objects, then.Head, c.Path)
	if err != nil {
		return err
	}
	after, err := linesAt(x.Objects, now.Head, c.Path)
	if err != nil || len(after) == 0 {
		return err
	}
	oldBase, err := linesAt(x.Objects, then.Base, c.Path)
	if err != nil {
		return err
	}
	newBase, err := linesAt(x.Objects, now.Base, c.Path)
	if err != nil {
		return err
	}
	line := c.Line - 1
	if c.Old { // the line was removed, so take the place where it stood
		shift := 0
		for _, e := range diff.Lines(oldBase, before) {
			if e.Old <= line {
				shift = e.NewEnd - min(e.OldEnd, line)
			}
		}
		line += shift
	}
	rebased := diff.Lines(oldBase, newBase)
	for _, e := range diff.Lines(before, after) {
		same := func(b diff.Edit) bool {
			return slices.Equal(oldBase[b.Old:b.OldEnd], before[e.Old:e.OldEnd]) && slices.Equal(newBase[b.New:b.NewEnd], after[e.New:e.NewEnd])
		}
		if e.Old <= line+nearLines && line < e.OldEnd+nearLines && !slices.ContainsFunc(rebased, same) {
			x.Graph.Pending.Add(record.Record{Kind: record.Review, ID: id, Time: now.Updated, Actor: op.Actor, Place: now.ID, Text: text,
				Citations: []record.Citation{citeLines(c.Path, now.Head, after, e.New, e.NewEnd)}})
			break
		}
	}
	return nil
}

// citeChanges cites the first lines that a change would have replaced in each of its first files. Those, unlike its own, are on the trunk.
// An episode can do without citations, so an error leaves them out.
func citeChanges(src diff.Source, base, head object.ID) (citations []record.Citation) {
	tree, err := object.TreeOf(src, head)
	if err != nil {
		return nil
	}
	files, _ := Changes(context.Background(), src, object.Commit{Tree: tree, Parents: []object.ID{base}})
	for _, f := range files {
		if len(citations) == maxNamedPaths {
			break
		}
		before, _ := linesAt(src, base, f.OldPath)
		after, _ := linesAt(src, head, f.Path)
		if edits := diff.Lines(before, after); len(before) > 0 && len(edits) > 0 {
			citations = append(citations, citeLines(f.OldPath, base, before, edits[0].Old, edits[0].OldEnd))
		}
	}
	return citations
}

// citeLines takes the indexes from and to. Where they hold nothing, it cites the lines on both sides.
func citeLines(path string, commit object.ID, lines []string, from, to int) record.Citation {
	if from == to {
		from, to = max(from-1, 0), min(to+1, len(lines))
	}
	content := strings.Join(lines, "")
	a := anchor.Range(content, from+1, min(to, from+maxLessonLines))
	if strings.TrimSpace(a.Text) == "" || len(a.Text) > maxLessonBytes {
		a = anchor.Whole(content)
	}
	return record.Citation{Path: strings.ToValidUTF8(path, "\ufffd"), Commit: commit, Anchor: a}
}

// linesAt is empty for a file that is missing, binary or too large.
func linesAt(src object.Source, commit object.ID, path string) ([]string, error) {
	node, err := object.LookupAt(src, commit, path)
	if !node.HasBlob() {
		return nil, err
	}
	text, err := FileText(src, node.ID)
	return slices.Collect(strings.Lines(text)), err
}
