package events

import "strings"

// page is the path of the event's page. It holds only IDs, since a name can come to mean something else.
func (e Event) page() string {
	repo := "/" + e.Repo
	switch {
	case strings.HasPrefix(e.Kind, "run-"):
		return repo + "/-/runs/" + e.Run
	case e.Push != "":
		return repo + "/-/pushes/" + e.Push
	case e.PlaceID != "":
		return repo + "/-/places/" + e.PlaceID
	case e.Task != "":
		return repo + "/-/tasks/" + e.Task
	case e.Kind == Push:
		return repo + "/-/commit/" + e.Commit
	}
	return repo
}
