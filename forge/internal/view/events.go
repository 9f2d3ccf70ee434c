package view

import (
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/events"
)

// EventKinds reads and checks the --kind flag.
func EventKinds(in api.EventKinds) ([]string, error) {
	kinds := strings.Fields(strings.ReplaceAll(strings.ToLower(in.Kind), ",", " "))
	if slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(events.Kinds(), kind) }) {
		return nil, fault.New(fault.Usage, "--kind names an unknown kind of event").Hint("choose from %s", strings.Join(events.Kinds(), ", "))
	}
	return kinds, nil
}
