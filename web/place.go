package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/jailer"
)

const (
	commitsShown   = 20
	conflictsShown = 20
	episodesShown  = 100
	// Promotion trusts only the episodes that the page shows, so they are worth a wait.
	episodesTimeout  = 3 * time.Second
	conflictsTimeout = 20 * time.Second

	// partHeader marks a request from diff.js, which wants one file or thread and not the page around it.
	partHeader = "Bailey-Part"

	// trustParam lists the episodes that are ticked. Without it, all are.
	trustParam = "trust"
)

// placePage has live regions, which follow the Place. Its Diff and Episodes stay as the reviewer
// first saw them, and so do the forms that approve and promote.
type placePage struct {
	api.PlaceDetail
	Commits []api.Commit // oldest first
	Threads []*thread
	Pending []api.Comment // the viewer's own

	Artifacts   artifactCard
	Transcripts []api.AttachedTranscript

	Conflicts        []api.Conflict
	ConflictsPending bool

	Diff            *diffView // missing in a refresh
	Shown           int       // the revision that it ends at
	Since           int       // and starts from, if not from the trunk
	LastSeen        int       // an earlier revision that the viewer saw
	Episodes        []api.Episode
	EpisodesUnknown bool
	MoreEpisodes    bool

	Conversation listing[*thread]

	threadsByPath map[string][]*thread
	commentsDrawn int // in the diff
	repo          string
	query         url.Values
}

func showPlace(v *visit) (err error) {
	page := &placePage{repo: v.repo.Name, query: v.url.Query()}
	if page.PlaceDetail, err = call(v, api.PlaceShowOp, api.InPlace{InRepo: v.inRepo(), Place: v.param("*")}); err != nil {
		return err
	}
	if since := page.unseenSince(v); since > 0 {
		return v.echo.Redirect(http.StatusSeeOther, v.url.EscapedPath()+"?since="+strconv.Itoa(since))
	}
	page.Shown, page.Since = cmp.Or(v.number("revision"), page.Revision), v.number("since")
	// Forms must return to what is shown now, even if the Place is revised or its name is reused.
	v.url = &url.URL{Path: "/" + page.repo + "/-/places/" + page.ID, RawQuery: v.url.RawQuery}
	v.setQuery("revision", strconv.Itoa(page.Shown))
	page.Threads = threadsOf(page.ID, page.Comments)
	page.pageThreads(v)
	w := view{page: "place", title: page.Title, tab: "places", data: page}
	// Git lists the commits while the diff is coloured.
	log := api.CodeLog{CodeAt: api.CodeAt{InRepo: v.inRepo(), Rev: page.Head}, After: page.Base, Bodies: true, Limit: commitsShown}
	commits := sync.OnceValues(func() ([]api.Commit, error) { return call(v, api.CodeLogOp, log) })
	var asking sync.WaitGroup
	defer asking.Wait()
	if !v.wantsPart() {
		asking.Go(func() { _, _ = commits() })
	}
	refreshing := v.refreshing()
	if !refreshing {
		if err := page.loadDiff(v); err != nil {
			return err
		}
		if v.wantsPart() {
			return v.fragment(view{page: "place", data: page.Diff}, "diff-files")
		}
		if err := page.markSeen(v); err != nil {
			return err
		}
		page.loadEpisodes(v)
	}
	if page.Artifacts, err = loadArtifacts(v, api.ArtifactList{Place: page.ID}); err != nil {
		return err
	}
	if page.Transcripts, err = call(v, api.TranscriptListOp, page.input()); err != nil {
		return err
	}
	page.loadPending(v)
	page.loadConflicts(v, refreshing || v.query("radar") != "")
	if page.Commits, err = commits(); err != nil {
		return err
	}
	slices.Reverse(page.Commits)
	return v.render(w)
}

// unseenSince is the revision that the viewer last saw, if the Place has been revised since and the address asks for no view.
func (p *placePage) unseenSince(v *visit) int {
	if len(p.query) > 0 || p.Revision == 1 || !p.Open() || !v.signedIn() || v.refreshing() {
		return 0
	}
	seen, err := call(v, api.PlaceSeenOp, api.PlaceSeen{InPlace: p.input()})
	if err != nil || seen.Latest == p.Revision {
		return 0
	}
	return seen.Latest
}

// revisionNamed takes a number or a head. It is zero if there is none.
func revisionNamed(p api.PlaceDetail, name string) api.Revision {
	for _, r := range p.Revisions {
		if name == r.Head || name == strconv.Itoa(r.Number) {
			return r
		}
	}
	return api.Revision{}
}

// RevisionOf is the revision that a moment of the timeline brought, if any.
func (p *placePage) RevisionOf(m api.Moment) *api.Revision {
	if r := revisionNamed(p.PlaceDetail, strconv.Itoa(m.Revision)); r.Time.Equal(m.Time) && slices.Contains([]string{"open", "push", "update"}, m.Kind) {
		return &r
	}
	return nil
}

func (v *visit) wantsPart() bool { return v.request.Header.Get(partHeader) != "" }

// input names the Place by its ID, since its name may pass to another.
func (p *placePage) input() api.InPlace {
	return api.InPlace{InRepo: api.InRepo{Repo: p.repo}, Place: p.ID}
}

func (p *placePage) loadDiff(v *visit) error {
	in := api.PlaceChanges{InPlace: p.input(), Revision: strconv.Itoa(p.Shown), DiffPart: v.diffPart()}
	pinned := url.Values{"revision": {in.Revision}}
	if p.Since > 0 {
		in.Since = strconv.Itoa(p.Since)
		pinned.Set("since", in.Since)
	}
	d, err := call(v, api.PlaceChangesOp, in)
	if err != nil {
		return err
	}
	p.Diff = newDiffView(v, d, p.Permalink()+"?"+pinned.Encode(), in.DiffPart)
	for _, f := range p.Diff.Shown {
		p.placeThreads(v, f)
	}
	return nil
}

func (p *placePage) markSeen(v *visit) error {
	if !v.signedIn() {
		return nil
	}
	seen, err := call(v, api.PlaceSeenOp, api.PlaceSeen{InPlace: p.input(), Revision: p.Shown})
	if seen.Latest == p.Shown {
		p.LastSeen = seen.Before
	}
	return err
}

func (p *placePage) loadEpisodes(v *visit) {
	if !p.Open() {
		return
	}
	episodes, ok := optional(v, episodesTimeout, api.MemoryListOp,
		api.MemoryList{InRepo: v.inRepo(), Place: p.ID, Trust: "proposed", Page: api.Page{Limit: episodesShown + 1}})
	p.Episodes, p.EpisodesUnknown, p.MoreEpisodes = episodes[:min(len(episodes), episodesShown)], !ok, len(episodes) > episodesShown
	if len(p.Episodes) > 0 && v.frame(view{}).Promotes() {
		// A form that cannot tell what is ticked must not lead back to a page that ticks all.
		v.setQuery(trustParam, "")
	}
}

// Ticks reports whether an episode's box starts out ticked.
func (p *placePage) Ticks(id string) bool {
	return !p.query.Has(trustParam) || slices.Contains(strings.Fields(p.query.Get(trustParam)), id)
}

// TicksNone reports whether a form has led here with no tick.
func (p *placePage) TicksNone() bool { return p.query.Has(trustParam) && p.query.Get(trustParam) == "" }

// Strategy is the one that the reviewer has chosen, if any.
func (p *placePage) Strategy() string { return p.query.Get("strategy") }

// loadConflicts may have to merge with every other Place. A refresh in the background can wait for that, but a first load should not.
func (p *placePage) loadConflicts(v *visit, wait bool) {
	if !p.Open() {
		return
	}
	timeout := panelTimeout
	if wait {
		timeout = conflictsTimeout
	}
	conflicts, ok := optional(v, timeout, api.PlaceConflictsOp, api.PlaceConflicts{InPlace: p.input(), Page: api.Page{Limit: conflictsShown}})
	p.Conflicts, p.ConflictsPending = conflicts, !ok
}

// Open reports whether the Place can still be reviewed.
func (p *placePage) Open() bool { return p.State == "open" }

// Releasable reports whether the policy objects, and a maintainer's consent would be enough.
func (p *placePage) Releasable() bool {
	return len(p.Findings) > 0 && !slices.ContainsFunc(p.Findings, func(f jailer.Finding) bool { return f.Verdict != jailer.Held })
}

// MoreCommits reports whether the list of commits may be cut.
func (p *placePage) MoreCommits() bool { return len(p.Commits) == commitsShown }

// MoreConflicts reports whether the list of conflicts may be cut.
func (p *placePage) MoreConflicts() bool { return len(p.Conflicts) == conflictsShown }

// Permalink still works after the Place has closed.
func (p *placePage) Permalink() string { return repoURL(p.repo, "places", p.ID) }

// Latest is the newest revision.
func (p *placePage) Latest() api.Revision {
	if len(p.Revisions) == 0 {
		return api.Revision{}
	}
	return p.Revisions[0]
}

// Unresolved counts the threads on lines that still want an answer.
func (p *placePage) Unresolved() (n int) {
	for _, t := range p.Threads {
		if t.Path != "" && !t.Resolved {
			n++
		}
	}
	return n
}

// ApprovedBy reports whether someone's approval stands.
func (p *placePage) ApprovedBy(name string) bool {
	return slices.ContainsFunc(p.Approvals, func(a api.Approval) bool { return a.Author == name })
}

// Starts are the revisions from which a comparison with the one shown is one click away.
func (p *placePage) Starts() []link {
	address := func(since int) string {
		query := url.Values{"revision": {strconv.Itoa(p.Shown)}}
		if since > 0 {
			query.Set("since", strconv.Itoa(since))
		}
		return (&url.URL{Path: "/" + p.repo + "/-/places/" + p.ID, RawQuery: query.Encode(), Fragment: "changes"}).String()
	}
	starts := []link{{Label: "Whole change", URL: address(0), Current: p.Since == 0, Key: "w"}}
	for _, since := range slices.Compact(slices.Sorted(slices.Values([]int{p.LastSeen, p.Since, p.Shown - 1}))) {
		start := link{Label: "Since revision " + strconv.Itoa(since), URL: address(since), Current: since == p.Since}
		if since == p.LastSeen {
			start.Label, start.Key = "Since I last looked", "s"
		}
		if since > 0 {
			starts = append(starts, start)
		}
	}
	return starts
}
