package rig

import "strings"

// Indexed waits until a repository's index has caught up with its ledger.
func (f *Forge) Indexed(repo string) {
	f.t.Helper()
	Eventually(f.t, "the index catches up", func() bool {
		return strings.Contains(f.Admin.Run("index", "status", repo).OK(), "up to date")
	})
}
