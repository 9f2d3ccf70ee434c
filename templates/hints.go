package templates

import (
	"html/template"
	"regexp"
	"strings"
)

// inPages says what does on a page what a command does: a button, between quotation marks, or else another page.
// A key includes the command's flags.
var inPages = map[string]string{
	"place approve": "“Approve”", "place promote": "“Promote”", "place dismiss": "“Set aside”", "place discard": "“Discard”",
	"place restore": "“Restore”", "place update": "“Update”", "place submit": "“Send review”", "place dequeue": "“Leave the queue”",
	"place comment": "“Comment”", "place comment --pending": "“Add to review”", "place request-changes": "“Request changes”",
	"place check": "“Run the checks again”", "place check --again": "“Run the checks again”", "place mark": "“Reviewed”",
	"place edit --ready": "“Mark as ready”", "place edit --target": "“Edit the title, description or target”",
	"place preview": "“Open the preview”", "place preview --head": "“Allow it”",
	"place show": "the Place's page", "place diff": "the Place's page", "place pending": "the Place's page",
	"place list": "the Places tab", "place list --state": "the Places tab", "queue list": "the queue's page",

	"push promote": "“Promote” on the push's page", "push discard": "“Discard” on the push's page",
	"push show": "the push's page", "push list": "the Pushes tab", "push list --verdict": "the Pushes tab",

	"run cancel": "“Cancel the run”", "run retry": "“Retry”", "run retry --budget": "“Retry with more tokens”",
	"run fork": "“Fork”", "run send": "“Send an event”",
	"run list": "the Runs tab", "run show": "the run's page", "run logs": "the run's page", "run files": "the run's page",

	"task close": "“Close the task”", "task reopen": "“Reopen the task”", "task assign": "“Assign”",
	"task list": "the Tasks tab", "task list --state": "the Tasks tab", "task show": "the task's page",

	"memory add": "“New episode”", "memory add --supersedes": "“Supersede…”", "memory forget": "“Forget…”", "memory recall": "“Recall”",
	"memory list": "the Memory tab", "memory show": "the episode's page",

	"code tree": "the Code tab", "code file": "the Code tab", "code log": "the file's history", "code diff": "the commit's page",
	"code grep": "the search box", "release list": "the Releases tab", "release delete": "“Delete this release”",

	"repo create": "“New repository”", "repo list": "the list of repositories",
	"repo grant": "“Grant” in the repository's settings", "repo revoke": "“Revoke” in the repository's settings",
	"repo edit --private": "“Make private”", "repo delete --yes": "“Delete for good”",
	"repo mirror": "“Start mirroring”", "repo unmirror": "“Remove”", "repo mirrors": "the page of mirrors",
	"secret set": "“Set the secret”", "secret remove": "“Remove”", "secret list": "the page of secrets",
	"webhook remove": "“Remove”", "webhook list": "the page of webhooks",
	"trigger enable": "“Enable” on the page of triggers", "trigger disable": "“Disable” on the page of triggers", "trigger list": "the page of triggers",

	"user list": "the page of humans", "key list": "the page of keys", "token list": "the page of your settings",
	"user add --key --admin": "“New human”", "token create --as": "“New token” on its page", "run start --continue": "“Continue”",
	"model remove": "“Remove the model”", "model add --replace --kind --url --key": "“Save the provider”",
	"user enable": "“Enable”", "user add --key": "“New human”", "key add --key": "“New key”",
	"agent enable": "“Enable”", "agent add": "“New agent” in your settings", "agent list": "the page of agents in your settings",
	"agent configure": "“Set up an agent” in the repository's settings", "agent configure --harness --model --repo": "“Set up an agent” in the repository's settings",
	"group create": "“New group”", "group list": "the page of groups",
	"token create": "“New token”", "token revoke": "“Revoke”", "token list --kind": "the page of your settings",
	"model add": "“Add the model”", "model share": "“Share”", "model list": "the page of your models",
	"model price --input --output": "“Set the price”", "model cap --monthly": "“Save the cap”",
}

// commandInHint is a command between backticks, and the word before it that treats it as one.
var commandInHint = regexp.MustCompile("(?:\\b(runs?|after|use|try) )?`(?:bailey )?([a-z]+ [a-z-]+)((?: [^`]*)?)`")

// verbs has what takes the place of the word before a command.
var verbs = map[string]struct{ page, button string }{
	"run": {"see ", "press "}, "runs": {"sees ", "presses "}, "use": {"use ", "use "}, "try": {"try ", "try "}, "after": {"after reading ", "after pressing "},
}

// commandKey is a command with its flags, and none of their values.
func commandKey(command string, words []string) string {
	for _, word := range words {
		if strings.HasPrefix(word, "--") {
			command += " " + word
		}
	}
	return command
}

// hint shows a message that may give a next step. Those are written for the command line, so it names the button or the page
// where one does the job.
func hint(next string) template.HTML {
	return ticks(commandInHint.ReplaceAllStringFunc(next, func(found string) string {
		parts := commandInHint.FindStringSubmatch(found)
		verb, words := parts[1], strings.Fields(parts[3])
		there := inPages[commandKey(parts[2], words)]
		if there == "" {
			return found
		}
		if !strings.HasPrefix(there, "“") {
			return verbs[verb].page + there
		}
		said := verbs[verb].button + there
		if len(words) > 1 && words[1] != strings.ToUpper(words[1]) && !strings.HasPrefix(words[1], "-") { // after the repository, and no placeholder
			said += " for `" + words[1] + "`"
		}
		return said
	}))
}

// cannot stands for a button that cannot work, and says why. It stays in reach of the keyboard and of a screen reader.
func cannot(label, why string) template.HTML {
	why = template.HTMLEscapeString(why)
	return template.HTML(`<span class="cannot"><button type="button" aria-disabled="true" aria-description="` + why + `">` +
		template.HTMLEscapeString(label) + `</button><small>` + why + `</small></span>`)
}
