package view

import (
	"context"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/refs/object"
)

const workflowsPath = ".github/workflows"

// WarnOfWorkflows gives [UnusedWorkflows] as a warning.
func WarnOfWorkflows(ctx context.Context, r *host.Repo) {
	if warning := UnusedWorkflows(r); warning != "" {
		notice.Warn(ctx, fault.New(fault.Invalid, "%s", warning).
			Hint("add their commands to promotion.checks in .bailey/policy.yaml, or give a check a reporter and let GitHub Actions see it with `repo mirror %s URL --checks queued`", r.Name))
	}
}

// UnusedWorkflows tells a maintainer whose trunk has workflows, and whose policy has no check, that nothing gates a promotion.
// It is empty for any other repository.
func UnusedWorkflows(r *host.Repo) string {
	tree, err := object.TreeOf(r.Git, r.Git.Snapshot().TrunkTip())
	if err != nil {
		return "" // it is only advice
	}
	if node, err := object.Lookup(r.Git, tree, workflowsPath); err != nil || !node.Exists() || len(r.Places.Policy().Checks) > 0 {
		return ""
	}
	return r.Name + " has workflows in " + workflowsPath + ", and Bailey does not run them"
}
