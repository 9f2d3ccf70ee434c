package core

import (
	"github.com/bailey-forge/bailey/memory"
)

type repoMemory struct{ Memory *memory.Store }

func (c *Core) openMemory(r *Repo) error {
	r.Memory = memory.Open(memory.Config{Repo: r.Git, Jailer: r.Jailer, Places: r.Places, Log: c.Log.With("repo", r.Name), Busy: c.serving})
	return nil
}

func (r *Repo) closeMemory() {
	if r.Memory != nil {
		r.Memory.Close()
		r.Memory = nil
	}
}

func (c *Core) serving() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.calls) > 0
}
