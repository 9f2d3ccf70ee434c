package roles

import (
	"maps"
	"slices"
)

func init() {
	withText := func(args func(*world, string) []string) func(*world, string) []string {
		return func(w *world, caller string) []string { return append(args(w, caller), "Some words.") }
	}
	maps.Copy(rows, map[string]row{
		"inbox":                 {allowed: readers, args: fixed("--repo", "demo")},
		"place comment":         {allowed: writers, args: withText(reviewedPlace)},
		"place edit":            {allowed: []string{admin, maintainer, agent}, args: func(w *world, caller string) []string { return append(openPlace(w, caller), "--draft") }},
		"place pending":         {allowed: writers, args: reviewedPlace},
		"place submit":          {allowed: writers, args: func(w *world, caller string) []string { return pendingComment(w, caller)[:2] }},
		"place withdraw":        {allowed: writers, args: pendingComment},
		"place resolve":         {allowed: writers, args: commentedPlace},
		"place apply":           {allowed: []string{admin, maintainer, agent}, args: suggestedChange},
		"place approve":         {allowed: []string{admin, maintainer, writer}, args: reviewedPlace},
		"place request-changes": {allowed: writers, args: withText(reviewedPlace)},
		"place dismiss":         {allowed: maintainers, args: opposedPlace},
		"place check":           {allowed: writers, args: reviewedPlace},
		"place conflicts":       {allowed: readers, args: reviewedPlace},
		"queue list":            {allowed: readers, args: fixed("demo")},
		"place dequeue":         {allowed: maintainers, args: reviewedPlace},

		"task open":    {allowed: writers, args: fixed("demo", "Do something")},
		"task list":    {allowed: readers, args: fixed("demo")},
		"task show":    {allowed: readers, args: freeTask},
		"task claim":   {allowed: writers, args: freeTask},
		"task assign":  {allowed: writers, args: freeTask},
		"task comment": {allowed: writers, args: withText(freeTask)},
		"task close":   {allowed: writers, args: freeTask},
		"task reopen":  {allowed: writers, args: closedTask},
	})
}

func reviewedPlace(w *world, _ string) []string {
	name := w.fresh("reviewed")
	w.must(agent, "place", "create", "demo", name)
	return []string{"demo", name}
}

func commentedPlace(w *world, caller string) []string {
	place := reviewedPlace(w, caller)
	return append(place, w.id(writer, "place", "comment", "demo", place[1], "Why?"))
}

func suggestedChange(w *world, _ string) []string {
	place := w.place()
	return []string{"demo", place, w.id(writer, "place", "comment", "demo", place, "```suggestion\nbetter\n```", "--path", "src/"+place, "--line", "1")}
}

// pendingComment is the caller's own, if they can write one.
func pendingComment(w *world, caller string) []string {
	place := reviewedPlace(w, caller)
	if !slices.Contains(writers, caller) {
		caller = writer
	}
	return append(place, w.id(caller, "place", "comment", "demo", place[1], "Why?", "--pending"))
}

func opposedPlace(w *world, caller string) []string {
	place := reviewedPlace(w, caller)
	w.must(writer, "place", "request-changes", "demo", place[1], "Not so.")
	return append(place, writer)
}

func freeTask(w *world, _ string) []string {
	return []string{"demo", w.id(writer, "task", "open", "demo", "Do something")}
}

func closedTask(w *world, caller string) []string {
	task := freeTask(w, caller)
	w.must(writer, "task", "close", "demo", task[1])
	return task
}
