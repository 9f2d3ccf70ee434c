package web

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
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
	task, err := call(v, api.TaskOpenOp, api.TaskOpen{InRepo: v.inRepo(), Title: v.word("title"), Body: v.form("body"), Assign: v.word("assignee")})
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "tasks", task.ID), whyIdle(v))
}

func showTask(v *visit) error {
	task, err := call(v, api.TaskShowOp, inTask(v))
	if err != nil {
		return err
	}
	return v.render(view{page: "task", title: task.Title, tab: "tasks", data: task})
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
	if _, err := call(v, api.TaskAssignOp, api.TaskAssign{InTask: inTask(v), Assignee: v.word("assignee")}); err != nil {
		return err
	}
	return v.done(v.back(), whyIdle(v))
}

// whyIdle carries an assignment's warning, that its agent will not start, over the redirect.
func whyIdle(v *visit) string {
	warnings := v.warnings.All()
	if len(warnings) == 0 {
		return ""
	}
	return "The task is assigned, but " + fault.CauseOf(warnings[0]) + "."
}
