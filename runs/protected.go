package runs

import (
	"github.com/bailey-forge/bailey/internal/fault"
)

// IsProtected reports whether a run may hold the secrets that are for protected runs. Then it executes only a trigger's script, at
// the commit of a protected branch or a tag, and nothing else may reach it: no later event, brief, shell or fork.
func IsProtected(run Run) bool { return run.Protected }

// RefuseProtected returns an error for a protected run, which says what that does not allow, as in "cannot be forked".
func RefuseProtected(run Run, refusal string) error {
	if !IsProtected(run) {
		return nil
	}
	return fault.New(fault.Conflict, "the run %s is protected, so it %s", run.ID, refusal).
		Hint("read its log with `run logs`; a maintainer can retry it if it has failed")
}
