// Package runs executes commands in Places, durably, with git as the journal.
//
// A run is a chain of signed records under a hidden ref. Its command is executed in passes: a pass
// starts it from the top, replays the steps that have a record, and goes on until the command exits
// or sleeps. So a crash, a wake, a retry and a fork are all just another pass.
//
// This package decides when a pass takes place. A [Runner] is what a forge's repositories share, and
// a [Manager] is the runs of one of them: it puts each in line for its Place, then for a slot, and keeps
// a timer for each that sleeps. The rest is under internal, in the order in which a run meets it:
//
//	journal    the records, and what they add up to
//	job        what a worker is to check out, and what it sends back
//	worker     workspaces and their sandboxes; clone and lfsfilter run git's side of that, inside one
//	pass       one execution; inside is its other end, in the sandbox
//	gateway    calls to a model, with a key that the run never sees
//	harness    coding agents, with each turn as a step
//	result     the signed commits, and their push to the Place
package runs
