//go:build !failpoints

package failpoint

func reach(_, _ string) error { return nil }
