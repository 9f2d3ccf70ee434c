package core

import "context"

type forgeQueues struct{}

type repoQueue struct{}

func (c *Core) startQueues(context.Context) error { return nil }
func (c *Core) stopQueues()                       {}
func (c *Core) openQueue(*Repo) error             { return nil }
func (r *Repo) closeQueue()                       {}
