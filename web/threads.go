package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/markup"
)

// What one page draws of a Place's comments, so that it costs little more with thousands.
const (
	commentsInDiff = 100 // past which a file with threads is loaded when the reader comes to it
	threadsPerPage = 50
	repliesShown   = 50 // the latest
	recentMoments  = 100

	threadsParam = "threads" // how many of the latest the conversation leaves out
	threadParam  = "thread"  // one that is shown, and whole, in any case
)

// thread is a comment and the replies to it.
type thread struct {
	*api.Comment
	Comments    []api.Comment // all of them
	Place       string
	Hidden      int    // earlier replies, which Comments then lacks
	CannotApply string // why the viewer can apply no suggestion

	placed bool // beside its file
	inline bool // an open page has it in the diff, though its line may have changed since
}

// Anchored reports whether the thread is shown in the diff. Any other is shown in the conversation.
func (t *thread) Anchored() bool { return t.Path != "" && (t.inline || !t.Outdated) }

// Gist is the start of the thread, for one line.
func (t *thread) Gist() string {
	text := t.Text
	if t.Suggestion != nil {
		text = cmp.Or(t.Suggestion.Remark, "A suggested change")
	}
	return strings.Join(strings.Fields(fmt.Sprintf("%.200s", text)), " ")
}

// Anchor differs between the diff and the conversation, since an open page can come to show a thread in both.
func (t *thread) Anchor() string {
	if t.Anchored() {
		return "thread-" + t.ID
	}
	return "comment-" + t.ID
}

func threadsOf(place string, comments []api.Comment) (threads []*thread) {
	byID, all := make(map[string]*thread, len(comments)), make([]thread, len(comments))
	for i := range comments {
		if first := byID[comments[i].ReplyTo]; first != nil {
			first.Comments = append(first.Comments, comments[i])
			continue
		}
		t := &all[i]
		*t = thread{Comment: &comments[i], Comments: comments[i : i+1 : i+1], Place: place}
		threads, byID[t.ID] = append(threads, t), t
	}
	return threads
}

// pageThreads cuts long threads, and picks those that the conversation lists.
func (p *placePage) pageThreads(v *visit) {
	var cannotApply string
	switch f := v.frame(view{}); {
	case !p.Open():
		cannotApply = "The Place is closed."
	case f.Repo.Home != "":
		cannotApply = "Apply it at the repository's home."
	case !f.MayDiscard(p.Owner):
		cannotApply = "Only " + p.Owner + " or a maintainer can apply it."
	}
	p.threadsByPath = map[string][]*thread{}
	skipped, wanted := v.number(threadsParam), v.query(threadParam)
	for i, t := range p.Threads {
		t.CannotApply, p.threadsByPath[t.Path] = cannotApply, append(p.threadsByPath[t.Path], t)
		if t.ID == wanted {
			skipped = (len(p.Threads) - 1 - i) / threadsPerPage * threadsPerPage
		} else if t.Hidden = max(len(t.Comments)-1-repliesShown, 0); t.Hidden > 0 {
			t.Comments = slices.Concat(t.Comments[:1], t.Comments[1+t.Hidden:])
		}
	}
	address := func(skipped int) string {
		return p.Permalink() + "?revision=" + strconv.Itoa(p.Shown) + "&" + threadsParam + "=" + strconv.Itoa(skipped) + "#conversation-title"
	}
	end := max(len(p.Threads)-skipped, 0)
	if p.Conversation.Items = p.Threads[max(end-threadsPerPage, 0):end]; end > threadsPerPage {
		p.Conversation.Pager.Previous = address(skipped + threadsPerPage)
	}
	if skipped > 0 {
		p.Conversation.Pager.Next = address(max(skipped-threadsPerPage, 0))
	}
}

// Elsewhere are those of the conversation's anchored threads whose files this page does not show. A refresh shows no file,
// and gives the threads that have changed lately, which the open page may have beside one.
func (p *placePage) Elsewhere() (threads []*thread) {
	candidates := p.Conversation.Items
	if p.Diff == nil && len(p.Threads) > threadsPerPage {
		recent := map[string]bool{}
		for _, m := range p.Timeline[max(len(p.Timeline)-recentMoments, 0):] {
			recent[m.Thread] = true
		}
		candidates = slices.DeleteFunc(slices.Clone(p.Threads), func(t *thread) bool { return !recent[t.ID] })
	}
	for _, t := range candidates {
		shown := *t
		if shown.inline = p.Diff == nil; shown.Anchored() && !shown.placed {
			threads = append(threads, &shown)
		}
	}
	return threads
}

// draft is the form for a new thread.
type draft struct {
	Place, Revision, Path, Side string
	Line, Since                 int
	Cancel                      string
}

// discussion is the threads and the draft at one line or file.
type discussion struct {
	Threads []*thread
	Draft   *draft
}

// HasContent reports whether there is anything to show.
func (d discussion) HasContent() bool { return d.Draft != nil || len(d.Threads) > 0 }

// fileReview is what a Place adds to a file. Its discussion is of the whole file, and of lines that are not shown.
type fileReview struct {
	discussion
	Place    string
	Folded   bool   // because it is reviewed
	Waiting  int    // threads that are drawn only once the file is asked for
	LeftSide string // what a comment on a deleted line calls its side
}

// BlankDraft is for a script to fill in.
func (p *placePage) BlankDraft() *draft {
	return &draft{Place: p.ID, Revision: p.Diff.Head, Side: "new", Since: p.Since}
}

// pick starts the address of this same page with a draft on one side of a file. A line's number completes it.
func (f *fileView) pick(v *visit, side string) string {
	query := f.diff.address.Query()
	for _, name := range []string{"skip", "context", "text", offsetParam} {
		if n := v.number(name); n > 0 {
			query.Set(name, strconv.Itoa(n))
		}
	}
	if f.diff.part.Path != "" {
		query.Set("path", f.Path)
		query.Set(linesParam, v.query(linesParam))
	}
	return f.diff.address.EscapedPath() + "?" + query.Encode() + "&at=" + f.Anchor + "-" + side + "-"
}

// threadsOn returns the threads of a file. One whose line has changed since is among them if the diff has the revision that it was written on.
func (p *placePage) threadsOn(f *fileView) (threads []*thread) {
	for _, t := range p.threadsByPath[f.Path] {
		if t.Anchored() && !t.placed {
			threads, t.placed = append(threads, t), true
		}
	}
	for _, t := range p.threadsByPath[f.OldPath] {
		if t.Anchored() && !t.placed && t.Side == "old" {
			threads, t.placed = append(threads, t), true
		}
		if t.Outdated && t.Side == "new" && t.Revision == p.Since {
			beside := *t
			beside.inline = true
			threads = append(threads, &beside)
		}
	}
	return threads
}

// rowOf gives the side and line of this page's diff that a thread is at. The line is 0 if the diff does not have that version of the file.
func (p *placePage) rowOf(t *thread) (side string, line int) {
	baseOf := func(revision int) string { return revisionNamed(p.PlaceDetail, strconv.Itoa(revision)).Base }
	switch {
	case t.Outdated && baseOf(p.Since) == baseOf(p.Shown):
		return sideSince, t.Line
	case t.Outdated:
	case t.Side == "old" && p.Since == 0 && baseOf(p.Shown) == p.Latest().Base, t.Side == "new" && p.Shown == p.Revision:
		return t.Side, t.Line
	}
	return "", 0
}

// placeThreads draws a file, and splits its rows at each line that has a discussion.
func (p *placePage) placeThreads(v *visit, f *fileView) {
	review := &fileReview{Place: p.ID, LeftSide: "old", discussion: discussion{Threads: p.threadsOn(f)}}
	if f.Review = review; p.Since > 0 {
		review.LeftSide = sideSince
	}
	writes := v.frame(view{}).Writes()
	if picked := strings.Split(v.query("at"), "-"); len(picked) == 3 && picked[0] == f.Anchor && writes {
		review.Draft = p.BlankDraft()
		review.Draft.Line, _ = strconv.Atoi(picked[2])
		review.Draft.Path, review.Draft.Side, review.Draft.Cancel = f.Path, picked[1], f.diff.link(nil, f.Anchor)
	}
	comments, needed := 0, f.diff.part.Path != "" || review.Draft != nil
	for _, t := range review.Threads {
		comments, needed = comments+len(t.Comments), needed || t.ID == v.query(threadParam)
	}
	review.Folded = f.Reviewed && f.diff.part.Path == "" && review.Draft == nil
	if !needed && comments > 0 && p.commentsDrawn+comments > commentsInDiff {
		review.Waiting, review.Threads = len(review.Threads), nil
		return
	}
	if p.commentsDrawn += comments; review.Folded {
		return
	}
	var layout markup.Layout
	if writes {
		layout.PickNew, layout.PickOld = f.pick(v, "new"), f.pick(v, review.LeftSide)
	}
	p.splitRows(f, f.rows(layout))
}

// splitRows moves each thread whose line is among the rows, and likewise the draft, from the top of the file to that line.
func (p *placePage) splitRows(f *fileView, rows []markup.Row) {
	review, start := f.Review, 0
	for i := 0; i < len(rows) && review.HasContent(); i++ {
		isAt := func(side string, line int) bool {
			return line > 0 && ((side == review.LeftSide && line == rows[i].Old) || (side == "new" && line == rows[i].New))
		}
		var here discussion
		review.Threads = slices.DeleteFunc(review.Threads, func(t *thread) bool {
			if (t.Line == rows[i].Old || t.Line == rows[i].New) && isAt(p.rowOf(t)) {
				here.Threads = append(here.Threads, t)
				return true
			}
			return false
		})
		if d := review.Draft; d != nil && isAt(d.Side, d.Line) {
			here.Draft, review.Draft = d, nil
		}
		if here.HasContent() {
			f.Segments, start = append(f.Segments, segment{join(rows[start : i+1]), here}), i+1
		}
	}
	f.Segments = append(f.Segments, segment{Rows: join(rows[start:])})
}

// CommentURL opens a draft on the file as a whole.
func (f *fileView) CommentURL() string {
	return f.diff.link(url.Values{"path": {f.Path}, "at": {f.Anchor + "-" + f.LastSide() + "-0"}}, f.Anchor)
}

// LastSide is the left one for a file that is deleted.
func (f *fileView) LastSide() string {
	if f.Status == "deleted" {
		return f.Review.LeftSide
	}
	return "new"
}
