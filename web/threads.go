package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/markup"
)

// thread is a comment and the replies to it.
type thread struct {
	api.Comment
	Comments []api.Comment // all of them
	Place    string

	placed bool // beside its file
	inline bool // an open page has it in the diff, though its line may have changed since
}

// Anchored reports whether the thread is shown in the diff. Any other is shown in the conversation.
func (t *thread) Anchored() bool { return t.Path != "" && (t.inline || !t.Outdated) }

// Anchor differs between the diff and the conversation, since an open page can come to show a thread in both.
func (t *thread) Anchor() string {
	if t.Anchored() {
		return "thread-" + t.ID
	}
	return "comment-" + t.ID
}

func threadsOf(place string, comments []api.Comment) (threads []*thread) {
	byID := map[string]*thread{}
	for _, c := range comments {
		if first := byID[c.ReplyTo]; first != nil {
			first.Comments = append(first.Comments, c)
			continue
		}
		t := &thread{Comment: c, Comments: []api.Comment{c}, Place: place}
		threads, byID[c.ID] = append(threads, t), t
	}
	return threads
}

// Elsewhere are the anchored threads whose files this page does not show. A refresh shows no file,
// and gives every thread that the open page may have beside one.
func (p *placePage) Elsewhere() (threads []*thread) {
	for _, t := range p.Threads {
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
	Line                        int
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
	Place  string
	Folded bool // because it is reviewed
}

// BlankDraft is for a script to fill in.
func (p *placePage) BlankDraft() *draft {
	return &draft{Place: p.ID, Revision: p.Diff.Head, Side: "new"}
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
	}
	return f.diff.address.EscapedPath() + "?" + query.Encode() + "&at=" + f.Anchor + "-" + side + "-"
}

// placeThreads draws a file, and splits its rows at each line that has a discussion.
func (p *placePage) placeThreads(v *visit, f *fileView) {
	review := &fileReview{Place: p.ID}
	f.Review = review
	writes := v.frame(view{}).Writes()
	// Threads are placed by the lines of the latest revision and of its base.
	current, baseShown := p.Shown == p.Revision, p.Since == 0
	for _, t := range p.Threads {
		if t.Anchored() && !t.placed && (t.Path == f.Path || (t.Path == f.OldPath && t.Side == "old")) {
			review.Threads, t.placed = append(review.Threads, t), true
		}
	}
	if picked := strings.Split(v.query("at"), "-"); len(picked) == 3 && picked[0] == f.Anchor && writes {
		review.Draft = p.BlankDraft()
		review.Draft.Line, _ = strconv.Atoi(picked[2])
		review.Draft.Path, review.Draft.Side, review.Draft.Cancel = f.Path, picked[1], f.diff.link(nil, f.Anchor)
	}
	if review.Folded = f.Reviewed && f.diff.part.Path == "" && review.Draft == nil; review.Folded {
		return
	}
	var layout markup.Layout
	if writes {
		layout.PickNew = f.pick(v, "new")
	}
	if writes && baseShown {
		layout.PickOld = f.pick(v, "old")
	}
	rows, start := f.rows(layout), 0
	for i := 0; i < len(rows) && review.HasContent(); i++ {
		isAt := func(side string, line int) bool {
			if side == "old" {
				return line > 0 && baseShown && line == rows[i].Old
			}
			return line > 0 && line == rows[i].New
		}
		var here discussion
		review.Threads = slices.DeleteFunc(review.Threads, func(t *thread) bool {
			if current && isAt(t.Side, t.Line) {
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

// LastSide is old for a file that is deleted.
func (f *fileView) LastSide() string {
	if f.Status == "deleted" {
		return "old"
	}
	return "new"
}
