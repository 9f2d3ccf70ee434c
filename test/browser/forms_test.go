package browser_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/chrome"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestFormsWorkWithoutScript(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	tab := chrome.Open(t, f)
	tab.WithoutScript()
	tab.SignIn(f.Admin)

	tab.Go("/-/repos")
	tab.Click("New repository")
	tab.Type("[name=name]", " team/site ")
	tab.Follow("Create")
	tab.Sees("Created team/site")

	agent := f.Stranger("agent-1")
	tab.Go("/settings/agents")
	tab.Click("New agent")
	tab.Type("[name=name]", agent.Name)
	tab.Type("[name=key]", agent.PublicKey()+"\n")
	tab.Type("[name=expires]", "soon")
	wantStatus(t, tab.Follow("Add"), http.StatusBadRequest)
	tab.Until(`document.querySelector("[aria-invalid]").name === "expires" && document.querySelector("[name=name]").value === "agent-1"`)
	chrome.Eval[string](tab, `document.querySelector("[name=expires]").value = "7d"`)
	tab.Follow("Add")
	tab.Sees("Added agent-1", "SHA256:")

	tab.Click("New token")
	tab.Type("[name=name]", "for the API")
	tab.Follow("Create the token")
	tab.Sees("New token for agent-1")
	tab.Follow("Done")
	tab.Sees("for the API")
	tab.Follow("Revoke")
	tab.Lacks("for the API")

	tab.Go("/team/site/-/settings")
	tab.Type("input[name=actor]", agent.Name)
	tab.Follow("Grant")
	if role := rig.JSON[api.Repo](agent, "repo", "show", "team/site").Role; role != "writer" {
		t.Errorf("the agent is a %s", role)
	}

	tab.Go("/team/site/-/tasks")
	tab.Click("New task")
	tab.Type("[name=title]", "Write the README")
	tab.Follow("Open the task")
	tab.Type("[name=text]", "No need:\nit has one")
	tab.Follow("Close the task")
	task := rig.JSON[api.TaskDetail](f.Admin, "task", "show", "team/site", strings.TrimPrefix(tab.Path(), "/team/site/-/tasks/"))
	if task.State != "closed" || len(task.Comments) != 1 || task.Comments[0].Text != "No need:\nit has one" {
		t.Errorf("the task is %+v", task)
	}

	tab.Go("/settings/actors/agent-1")
	tab.Follow("Disable")
	agent.Run("whoami").Refused("disabled")

	tab.Go("/team/site/-/settings")
	tab.Type("[name=name]", "team/site")
	tab.Follow("Delete for good")
	f.Admin.Run("repo", "show", "team/site").Refused()

	tab.Go("/settings")
	tab.Follow("Sign out")
	tab.Sees("You are signed out")
	wantStatus(t, tab.Go("/settings"), http.StatusForbidden)
}

func TestAssigningAsksBeforeItDropsAComment(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo").OK()
	tab := chrome.SignIn(t, f, f.Admin)
	tab.Go("/demo/-/tasks/" + rig.JSON[api.Task](f.Admin, "task", "open", "demo", "Think it over").ID)
	tab.Type("[name=text]", "Half a thought")
	tab.Type("[name=assignee]", "admin")
	tab.LeaveAnyway(func() { tab.Follow("Assign") })
	tab.Lacks("free to claim")
	tab.Follow("Assign") // with the field left empty
	tab.Sees("free to claim")

	f.Admin.Agent("agent-1")
	f.Admin.Run("repo", "grant", "demo", "agent-1", "writer").OK()
	tab.Type("[name=assignee]", "agent-1")
	tab.Follow("Assign")
	tab.Sees("will not start agent-1", "not configured to work in demo")
	tab.Until(`document.querySelector(".notice.warn")?.innerText.includes("will not start") && !document.querySelector(".notice.good")`)
}

func TestAnExpiredLoginLosesNoComment(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	f.Admin.Run("repo", "create", "demo").OK()
	task := rig.JSON[api.Task](f.Admin, "task", "open", "demo", "Think it over")
	const comment = "A long thought </textarea> & more,\n\n  over several lines"

	tab := chrome.SignIn(t, f, f.Admin)
	tab.WithoutScript()
	tab.Go("/demo/-/tasks/" + task.ID)
	tab.Type("[name=text]", comment)
	f.Admin.Run("token", "revoke", rig.JSON[[]api.Token](f.Admin, "token", "list", "--kind", "session")[0].ID).OK()
	wantStatus(t, tab.Follow("Comment"), http.StatusForbidden)
	tab.Sees("session has ended", "What you typed is kept here")

	tab.Beside().SignIn(f.Admin)
	wantStatus(t, tab.Follow("Send again"), http.StatusForbidden)
	tab.Sees("You are now signed in as admin")
	wantStatus(t, tab.Follow("Comment"), http.StatusOK)
	tab.Sees("Think it over")
	if got := rig.JSON[api.TaskDetail](f.Admin, "task", "show", "demo", task.ID).Comments; len(got) != 1 || got[0].Text != comment {
		t.Fatalf("the comments are %+v", got)
	}
}
