package templates

import (
	"html/template"
	"regexp"
	"strings"
)

// buttons do on a page what these commands do. A key includes the command's flags.
var buttons = map[string]string{
	"place approve": "Approve", "place promote": "Promote", "place dismiss": "Set aside", "place discard": "Discard", "place restore": "Restore",
	"place update": "Update", "place submit": "Send review", "place dequeue": "Leave the queue", "place edit --ready": "Mark as ready",
	"place check --again": "Run the checks again", "place comment --pending": "Add to review", "place comment": "Comment",
	"place promote --release": "Accept what the policy holds", "push promote": "Promote", "push discard": "Discard",
	"run cancel": "Cancel the run", "run retry": "Retry", "task close": "Close the task", "repo grant": "Grant", "repo create": "New repository",
	"user enable": "Enable", "agent enable": "Enable", "trigger enable": "Enable", "agent configure": "Set up an agent",
}

// shownOn names the pages that show what these commands print.
var shownOn = map[string]string{
	"place show": "the Place's page", "place diff": "the Place's page", "place list": "the Places tab", "place list --state": "the Places tab",
	"place pending": "the Place's page", "queue list": "the queue's page", "push list": "the Pushes tab", "push show": "the push's page",
	"task list": "the Tasks tab", "task show": "the task's page", "run list": "the Runs tab", "run show": "the run's page",
	"memory list": "the Memory tab", "repo list": "the list of repositories", "model list": "the page of your models",
	"agent list": "the page of agents in your settings", "group list": "the page of groups", "release list": "the Releases tab",
}

// commandInHint is a command between backticks, and the word before it that treats it as one.
var commandInHint = regexp.MustCompile("(?:\\b(runs?|after) )?`([a-z]+ [a-z-]+)((?: [^`]*)?)`")

// hint shows a refusal's next step. Hints are written for the command line, so it names the button or the page where one does the job.
func hint(next string) template.HTML {
	return ticks(commandInHint.ReplaceAllStringFunc(next, func(found string) string {
		parts := commandInHint.FindStringSubmatch(found)
		verb, command, words := parts[1], parts[2], strings.Fields(parts[3])
		for _, word := range words {
			if strings.HasPrefix(word, "--") {
				command += " " + word
			}
		}
		if page := shownOn[command]; page != "" {
			return map[string]string{"run": "see ", "runs": "sees ", "after": "after reading "}[verb] + page
		}
		if buttons[command] == "" {
			return found
		}
		said := map[string]string{"run": "press ", "runs": "presses ", "after": "after pressing "}[verb] + "“" + buttons[command] + "”"
		if len(words) > 1 && words[1] != strings.ToUpper(words[1]) && !strings.HasPrefix(words[1], "-") { // after the repository, and no placeholder
			said += " for `" + words[1] + "`"
		}
		return said
	}))
}
