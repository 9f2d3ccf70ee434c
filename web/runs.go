package web

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/text"
)

func runRoutes(_, repo routes) {
	repo.get("/runs", listRuns)
	repo.get("/runs/:id", showRun)
	repo.get("/runs/:id/log", sendLog)
	repo.get("/runs/:id/log.txt", sendWholeLog)
	repo.get("/runs/:id/steps/:step", showStep)
	repo.post("/runs/:id/cancel", cancelRun)
	repo.post("/runs/:id/retry", retryRun)
	repo.post("/runs/:id/fork", forkRun)
	repo.post("/runs/:id/send", sendEvent)
}

// How many of a run's latest steps, and of its unread events, one page shows.
const maxTimeline, maxUnread = 200, 20

func inRun(v *visit) api.InRun { return api.InRun{InRepo: v.inRepo(), ID: v.param("id")} }

func listRuns(v *visit) error {
	return showList(v, api.RunListOp, api.RunList{Repo: v.repo.Name, Place: v.query("place"), State: v.query("state"), Page: v.page()},
		view{page: "runs", title: "Runs", tab: "runs"})
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Shell writes a command as a shell would take it.
func (*frame) Shell(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		if words[i] = word; !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Excerpt is the start of a script or a prompt, on one line.
func (*frame) Excerpt(long string) string {
	return text.Line(strings.Join(strings.Fields(fmt.Sprintf("%.200s", long)), " "))
}

type runPage struct {
	api.Run
	Shown      []timelineStep
	Unread     []api.RunEvent // the latest of its UnreadEvents
	Earlier    string         // a link to the steps before those
	Log        logPart
	Transcript transcriptView
}

// Over reports whether the run has ended.
func (p runPage) Over() bool {
	return p.State == "succeeded" || p.State == "failed" || p.State == "cancelled"
}

// Awake is how long the run has worked, without its sleeps and waits.
func (p runPage) Awake() string { return took(time.Duration(p.Usage.Seconds * float64(time.Second))) }

type timelineStep struct{ api.RunStep }

// Label tells a step from earlier ones of its name.
func (s timelineStep) Label() string {
	if s.Occurrence > 1 {
		return s.Name + "#" + strconv.Itoa(s.Occurrence)
	}
	return s.Name
}

// Tone is the colour of the step's icon.
func (s timelineStep) Tone() string {
	switch {
	case s.State == "waiting" || s.State == "cut-off":
		return "warn"
	case s.State != "succeeded":
		return "bad"
	case s.Kind == "step":
		return "good"
	}
	return ""
}

// Took is empty for a step that has not come to its end.
func (s timelineStep) Took() string {
	if s.Pending || s.State == "cut-off" || s.Ended.IsZero() || s.Kind == "sleep" {
		return ""
	}
	return took(s.Ended.Sub(s.Started))
}

func took(d time.Duration) string {
	if d < 10*time.Second {
		return strconv.FormatFloat(d.Seconds(), 'f', 1, 64) + "s"
	}
	return d.Round(time.Second).String()
}

func showRun(v *visit) error {
	run, err := call(v, api.RunShowOp, api.RunShow{InRun: inRun(v)})
	if err != nil {
		return err
	}
	page := runPage{Run: run, Unread: run.UnreadEvents[max(len(run.UnreadEvents)-maxUnread, 0):]}
	end := max(len(run.Timeline)-v.number(offsetParam), 0)
	start := max(end-maxTimeline, 0)
	for _, step := range run.Timeline[start:end] {
		page.Shown = append(page.Shown, timelineStep{step})
	}
	if start > 0 {
		page.Earlier = v.withQuery(offsetParam, strconv.Itoa(len(run.Timeline)-start))
	}
	if run.Harness != "" {
		if page.Transcript, err = readTranscript(v); err != nil {
			return err
		}
	}
	if !v.refreshing() { // an open page follows the log by itself
		if page.Log, err = readLog(v, 0); err != nil {
			return err
		}
	}
	return v.render(view{page: "run", title: "Run " + run.ID + ": " + run.State, tab: "runs", data: page})
}

type stepPage struct {
	timelineStep
	Run     api.Run
	Output  string
	Changes *diffView
}

// showStep is a page, and also what an opened step of the timeline loads.
func showStep(v *visit) (err error) {
	var page stepPage
	if page.Run, err = call(v, api.RunShowOp, api.RunShow{InRun: inRun(v)}); err != nil {
		return err
	}
	before := page.Run.Base
	for _, step := range page.Run.Timeline {
		if step.Commit == v.param("step") {
			page.RunStep = step
			break
		}
		before = cmp.Or(step.Commit, before)
	}
	if page.Commit == "" {
		return fault.New(fault.NotFound, "the run has no such step").Hint("a retry may have replaced it: the run's page has the present ones")
	}
	output, err := call(v, api.RunOutputOp, api.InStep{InRun: inRun(v), Step: page.Commit})
	if err != nil {
		return err
	}
	page.Output = plainText(output.Stdout + output.Stderr)
	if page.Changed {
		changes, err := call(v, api.CodeDiffOp, api.CodeDiff{OfCommit: api.OfCommit{InRepo: v.inRepo(), Rev: page.Commit}, From: before, DiffPart: v.diffPart()})
		if err != nil {
			return err
		}
		page.Changes = showDiff(v, changes, v.url.EscapedPath())
	}
	return v.render(view{page: "step", title: "Step " + page.Label(), tab: "runs", data: page})
}

func cancelRun(v *visit) error { return act(v, api.RunCancelOp, inRun(v), "The run is cancelled.") }

func retryRun(v *visit) error {
	budget, err := strconv.ParseUint(cmp.Or(v.word("budget"), "0"), 10, 62) // without one it keeps its own
	if err != nil {
		return fault.New(fault.Invalid, "the budget is not a whole number").Hint("give the tokens in digits, such as 200000")
	}
	return act(v, api.RunRetryOp, api.RunRetry{InRun: inRun(v), Budget: int(budget)}, "The run goes on from its recorded steps.")
}

func sendEvent(v *visit) error {
	run, err := call(v, api.RunSendOp, api.RunSend{InRun: inRun(v), Event: v.word("event"), Data: v.form("data")})
	if err != nil {
		return err
	}
	if run.WaitingFor != "" {
		return v.done(v.back(), "`"+v.word("event")+"` is kept for a later wait. The run still waits for `"+run.WaitingFor+"`.")
	}
	return v.done(v.back(), "The event is sent.")
}

func forkRun(v *visit) error {
	in := api.RunFork{InRun: inRun(v), Place: v.word("place"), After: v.form("after"), Prompt: v.word("prompt")}
	if script := v.word("script"); script != "" {
		in.Command = []string{"sh", "-c", script}
	}
	fork, err := call(v, api.RunForkOp, in)
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "runs", fork.ID), "Forked into the Place `"+fork.Place+"`.")
}
