package core

import "context"

type forgeMemory struct{}

type repoMemory struct{}

func (c *Core) startMemory(context.Context) error { return nil }
func (c *Core) openMemory(*Repo) error            { return nil }
func (r *Repo) closeMemory()                      {}
