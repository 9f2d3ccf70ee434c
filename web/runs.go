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
	repo.post("/runs", promptAgent)
	repo.get("/runs/:id", showRun("main", readRunMain))
	repo.get("/runs/:id/changes", showRun("changes", readRunChanges))
	repo.get("/runs/:id/output", showRun("output", readRunOutput))
	repo.get("/runs/:id/reply", sendReply)
	repo.get("/runs/:id/log", sendLog)
	repo.get("/runs/:id/log.txt", sendWholeLog)
	repo.get("/runs/:id/steps/:step", showStep)
	repo.post("/runs/:id/cancel", cancelRun)
	repo.post("/runs/:id/retry", retryRun)
	repo.post("/runs/:id/fork", forkRun)
	repo.post("/runs/:id/send", sendEvent)
	repo.post("/runs/:id/message", tellAgent)
}

func inRun(v *visit) api.InRun { return api.InRun{InRepo: v.inRepo(), ID: v.param("id")} }

func listRuns(v *visit) error {
	return showList(v, api.RunListOp, api.RunList{Repo: v.repo.Name, Place: v.query("place"), State: v.query("state"), Brief: true, Page: v.page()},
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

type timelineStep struct {
	api.RunStep
	Opened *stepPage // set for the step that made its run fail
}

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

type stepPage struct {
	timelineStep
	Run     api.Run
	Output  string
	Changes *diffView
}

// showStep is a page, and also what an opened step of the timeline loads.
func showStep(v *visit) error {
	run, err := call(v, api.RunShowOp, api.RunShow{InRun: inRun(v)})
	if err != nil {
		return err
	}
	page, err := readStep(v, run, v.param("step"))
	if err != nil {
		return err
	}
	return v.render(view{page: "step", title: "Step " + page.Label(), tab: "runs", data: page})
}

func readStep(v *visit, run api.Run, commit string) (stepPage, error) {
	page, before := stepPage{Run: run}, run.Base
	for _, step := range run.Timeline {
		if step.Commit == commit {
			page.RunStep = step
			break
		}
		before = cmp.Or(step.Commit, before)
	}
	if page.Commit == "" {
		return page, fault.New(fault.NotFound, "the run has no such step").Hint("a retry may have replaced it: the run's page has the present ones")
	}
	output, err := call(v, api.RunOutputOp, api.InStep{InRun: inRun(v), Step: page.Commit})
	page.Output = plainText(output.Stdout + output.Stderr)
	if err != nil || !page.Changed {
		return page, err
	}
	changes, err := call(v, api.CodeDiffOp, api.CodeDiff{OfCommit: api.OfCommit{InRepo: v.inRepo(), Rev: page.Commit}, From: before, DiffPart: v.diffPart()})
	if err != nil {
		return page, err
	}
	page.Changes = showDiff(v, changes, repoURL(v.repo.Name, "runs", run.ID, "steps", page.Commit))
	return page, nil
}

func cancelRun(v *visit) error { return act(v, api.RunCancelOp, inRun(v), "The run is cancelled.") }

// retryRun keeps the limits that the form leaves empty.
func retryRun(v *visit) (err error) {
	in := api.RunRetry{InRun: inRun(v)}
	if in.Budget, err = wholeNumber(v, "budget"); err != nil {
		return err
	}
	if in.Timeout, err = v.duration("timeout"); err != nil {
		return err
	}
	return act(v, api.RunRetryOp, in, "The run goes on from its recorded steps.")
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
