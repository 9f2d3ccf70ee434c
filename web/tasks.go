package web

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/session"
)

func taskRoutes(_, repo routes) {
	repo.get("/tasks", listTasks)
	repo.post("/tasks", openTask)
	repo.get("/tasks/:id", showTask)
	repo.post("/tasks/:id/comment", commentOnTask)
	repo.post("/tasks/:id/assign", assignTask)
}

func inTask(v *visit) api.InTask { return api.InTask{InRepo: v.inRepo(), ID: v.param("id")} }

func listTasks(v *visit) error {
	return showList(v, api.TaskListOp, api.TaskList{Repo: v.repo.Name, State: v.query("state"), Page: v.page()},
		view{page: "tasks", title: "Tasks", tab: "tasks"})
}

func openTask(v *visit) error {
	task, err := call(v, api.TaskOpenOp, api.TaskOpen{InRepo: v.inRepo(), Title: v.word("title"), Body: v.form("body"), Assign: v.word("assignee"), TaskAttempts: attempts(v)})
	if err != nil {
		return err
	}
	return assigned(v, repoURL(v.repo.Name, "tasks", task.ID))
}

func showTask(v *visit) error {
	task, err := call(v, api.TaskShowOp, inTask(v))
	if err != nil {
		return err
	}
	return v.render(view{page: "task", title: task.Title, tab: "tasks", data: taskPage{task}})
}

// commentOnTask also closes and reopens, since those buttons must not drop a comment that was typed.
func commentOnTask(v *visit) error {
	then, changesState := map[string]api.Op[api.InTask, api.Task]{"close": api.TaskCloseOp, "reopen": api.TaskReopenOp}[v.form("then")]
	if v.word("text") != "" || !changesState {
		if _, err := call(v, api.TaskCommentOp, api.TaskComment{InTask: inTask(v), Text: v.form("text")}); err != nil {
			return err
		}
		v.request.PostForm.Del("text") // it is saved: a later failure must not offer to send it again
	}
	if !changesState {
		return v.done(v.back(), "")
	}
	return act(v, then, inTask(v), "")
}

func assignTask(v *visit) error {
	if _, err := call(v, api.TaskAssignOp, api.TaskAssign{InTask: inTask(v), Assignee: v.word("assignee"), TaskAttempts: attempts(v)}); err != nil {
		return err
	}
	return assigned(v, v.back())
}

// assigned ends a form that has assigned a task, and carries over the warning that its agent will not start.
func assigned(v *visit, path string) error {
	v.passOnWarning("The task is assigned")
	return v.done(path, "")
}

// passOnWarning has the next page show an operation's warning, after the words for what it did all the same.
func (v *visit) passOnWarning(did string) {
	if warnings := v.warnings.All(); len(warnings) > 0 {
		_, why := session.Explain(warnings[0])
		v.setFlash(warningCookie, did+", but "+why.Cause+". Hint: "+why.Next+".")
	}
}

// attempts reads the field of that name. The operation refuses what is no number, as it does a negative one.
func attempts(v *visit) api.TaskAttempts {
	n, err := strconv.Atoi(cmp.Or(v.word("attempts"), "1"))
	if err != nil {
		n = -1
	}
	return api.TaskAttempts{Attempts: n}
}

type taskPage struct{ api.TaskDetail }

// OtherPlaces are those that the comparison of attempts does not show.
func (t taskPage) OtherPlaces() []api.Place {
	return slices.DeleteFunc(slices.Clone(t.Places), func(p api.Place) bool {
		return slices.ContainsFunc(t.Compared, func(a api.Attempt) bool { return a.Place.ID == p.ID })
	})
}

// Selection is an attempt as the inbox's form takes it.
func (t taskPage) Selection(p api.Place) string {
	return inboxRow{api.InboxItem{Kind: "place", Repo: t.Repo, ID: p.ID, Head: p.Head, Name: p.Name}}.Selection()
}
