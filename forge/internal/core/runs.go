package core

import "context"

// RunConfig is what a forge gives its runs.
type RunConfig struct{ Mounts []string }

type forgeRuns struct{}

type repoRuns struct{}

func (c *Core) startRuns(context.Context) error { return nil }
func (c *Core) stopRuns()                       {}
func (c *Core) openRuns(*Repo) error            { return nil }
func (r *Repo) closeRuns()                      {}

// InterruptRuns stops every run until the next start, and ends the calls that wait for one.
func (c *Core) InterruptRuns() { c.stopRuns() }

// ResumeRuns continues the runs that had not finished when the forge last stopped.
func (c *Core) ResumeRuns(context.Context) {}
