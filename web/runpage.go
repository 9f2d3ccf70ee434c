package web

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
)

// How many of a run's latest steps, unread events, changed files and fellow runs one page shows.
const maxTimeline, maxUnread, maxFiles, maxFellows = 200, 20, 8, 10

// runTimeout is how long a run's page waits for what it shows at the side.
const runTimeout = 2 * time.Second

// runPage has what the run's heading needs, and one of its parts: main, changes or output.
type runPage struct {
	api.Run
	Part       string
	Shown      []timelineStep
	Earlier    string          // a link to the steps before those
	Unread     []api.RunEvent  // the latest of its UnreadEvents
	Files      []api.RunChange // that it has changed
	PlaceState string          // only once the run is over

	Conversation conversation
	Fellows      []api.Run // the latest runs in its Place, oldest first
	Artifacts    artifactCard
	Changes      *diffView
	Log          logPart
	LogAttempt   int // an attempt before the latest, if Log is from one
}

// Over reports whether the run has ended.
func (p runPage) Over() bool {
	return p.State == "succeeded" || p.State == "failed" || p.State == "cancelled"
}

// Standing is the run's state, unless it needs a person.
func (p runPage) Standing() string {
	if p.Activity == "asking" || p.Activity == "stalled" {
		return p.Activity
	}
	return p.State
}

// OutOfTokens reports whether a retry needs a higher budget.
func (p runPage) OutOfTokens() bool { return p.Budget > 0 && p.Usage.Total >= p.Budget }

// Retriable reports whether the run has stopped short, and could go on.
func (p runPage) Retriable() bool { return p.Over() && p.State != "succeeded" }

// WhyNotSteer is empty unless the viewer, who is a writer, may not cancel or retry a run, nor send it anything.
func (f *frame) WhyNotSteer(run api.Run) string {
	if f.Maintains() || f.Viewer.Name == run.StartedBy || f.Viewer.Name == run.Actor {
		return ""
	}
	agents, err := call(f.visit, api.AgentListOp, everything)
	if err != nil || slices.ContainsFunc(agents, func(a api.Actor) bool { return a.Name == run.Actor && a.Owner == f.Viewer.Name }) {
		return ""
	}
	return "This run belongs to " + run.Actor + ". Ask them or a maintainer, or fork it."
}

// Awake is how long the run has worked, without its sleeps and waits.
func (p runPage) Awake() string { return took(time.Duration(p.Usage.Seconds * float64(time.Second))) }

// MoreTime is the limit that a retry suggests.
func (p runPage) MoreTime() api.Duration {
	if p.Limit == "time" {
		return 2 * p.Timeout
	}
	return p.Timeout
}

// FirstFiles are those that fit at the side.
func (p runPage) FirstFiles() []api.RunChange { return p.Files[:min(len(p.Files), maxFiles)] }

// Attempts lead to the log of each.
func (p runPage) Attempts() (links []link) {
	for n := 1; n <= p.Attempt; n++ {
		links = append(links, link{Label: "Attempt " + strconv.Itoa(n), URL: "?attempt=" + strconv.Itoa(n) + "#output", Current: n == cmp.Or(p.LogAttempt, p.Attempt)})
	}
	links[len(links)-1].URL = "?#output"
	return links
}

// showRun serves a part of a run's page, which read fills in.
func showRun(part string, read func(*visit, *runPage) error) handler {
	return func(v *visit) (err error) {
		page := runPage{Part: part}
		if page.Run, err = call(v, api.RunShowOp, api.RunShow{InRun: inRun(v)}); err != nil {
			return err
		}
		end := max(len(page.Timeline)-v.number(offsetParam), 0)
		start := max(end-maxTimeline, 0)
		for _, step := range page.Timeline[start:end] {
			page.Shown = append(page.Shown, timelineStep{RunStep: step})
		}
		if start > 0 {
			page.Earlier = v.withQuery(offsetParam, strconv.Itoa(len(page.Timeline)-start))
		}
		page.Files, _ = optional(v, runTimeout, api.RunFilesOp, api.RunFiles{InRun: inRun(v)})
		if page.Over() {
			place, _ := optional(v, runTimeout, api.PlaceShowOp, api.InPlace{InRepo: v.inRepo(), Place: page.PlaceID})
			page.PlaceState = place.State
		}
		if page.Model != "" {
			if page.Conversation, err = readConversation(v, page.Run); err != nil {
				return err
			}
		}
		page.findTitle()
		if err := read(v, &page); err != nil {
			return err
		}
		return v.render(view{page: "run", title: page.Title + ": " + page.Standing(), tab: "runs", data: page})
	}
}

// findTitle takes out of the task what the heading says already.
func (p *runPage) findTitle() {
	if task := &p.Conversation.Task; p.Task == "" && p.Conversation.Instructions == "" && task.Text != "" {
		p.Title, task.Text = splitPrompt(task.Text)
	} else if p.Title == p.Place {
		p.Title = "Run in " + p.Place
	}
}

func readRunMain(v *visit, page *runPage) (err error) {
	if page.Artifacts, err = loadArtifacts(v, api.ArtifactList{Run: page.ID}); err != nil {
		return err
	}
	if page.Harness != "" {
		page.Fellows, _ = optional(v, runTimeout, api.RunListOp, api.RunList{Repo: v.repo.Name, Brief: true, Place: page.PlaceID, State: "all", Page: api.Page{Limit: maxFellows}})
		slices.Reverse(page.Fellows)
		return nil
	}
	page.Unread = page.UnreadEvents[max(len(page.UnreadEvents)-maxUnread, 0):]
	for i, step := range slices.Backward(page.Shown) {
		if page.State == "failed" && step.Kind == "step" && step.State == "failed" {
			opened, err := readStep(v, page.Run, step.Commit)
			if err != nil {
				return err
			}
			page.Shown[i].Opened = &opened
			break
		}
	}
	return readRunOutput(v, page)
}

func readRunOutput(v *visit, page *runPage) (err error) {
	if attempt := v.number("attempt"); attempt != page.Attempt {
		page.LogAttempt = attempt
	}
	if !v.refreshing() { // an open page follows the log by itself
		page.Log, err = readLog(v, 0)
	}
	return err
}

func readRunChanges(v *visit, page *runPage) error {
	if v.refreshing() { // a diff does not change while it is read
		return nil
	}
	changes, err := call(v, api.CodeDiffOp, api.CodeDiff{OfCommit: api.OfCommit{InRepo: v.inRepo(), Rev: page.Record}, From: page.Base, DiffPart: v.diffPart()})
	if err != nil {
		return err
	}
	page.Changes = showDiff(v, changes, v.url.EscapedPath())
	return nil
}
