package web

import "github.com/bailey-forge/bailey/forge/api"

func (v *visit) inTask() api.InTask { return api.InTask{InRepo: v.inRepo(), ID: v.Param("id")} }

func listTasks(v *visit) error {
	return showList[api.Task](v, "task list", api.TaskList{Repo: v.repo.Name, State: v.QueryParam("state"), Page: v.page()},
		view{page: "tasks", title: "Tasks", tab: "tasks"})
}

func openTask(v *visit) error {
	task, err := call[api.Task](v, "task open", api.TaskOpen{InRepo: v.inRepo(), Title: v.word("title"), Body: v.form("body"), Assign: v.word("assignee")})
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "tasks", task.ID), "")
}

func showTask(v *visit) error {
	task, err := call[api.TaskDetail](v, "task show", v.inTask())
	if err != nil {
		return err
	}
	return v.render(view{page: "task", title: task.Title, tab: "tasks", data: task})
}

// commentOnTask also closes and reopens, since those buttons must not drop a comment that was typed.
func commentOnTask(v *visit) error {
	operation := map[string]string{"close": "task close", "reopen": "task reopen"}[v.form("then")]
	if v.word("text") != "" || operation == "" {
		if _, err := call[api.Comment](v, "task comment", api.TaskComment{InTask: v.inTask(), Text: v.form("text")}); err != nil {
			return err
		}
		v.Request().PostForm.Del("text") // it is saved: a later failure must not offer to send it again
	}
	if operation == "" {
		return v.done(v.back(), "")
	}
	return v.act(operation, v.inTask(), "")
}

func assignTask(v *visit) error {
	return v.act("task assign", api.TaskAssign{InTask: v.inTask(), Assignee: v.word("assignee")}, "")
}
