package jailer

import (
	"context"

	"github.com/bailey-forge/bailey/refs"
)

// keptOpen is the objects of held pushes, by their folder. They do not change while the push is held.
type keptOpen map[string]*refs.Quarantine

type keptOpenKey struct{}

// KeepOpen has the calls of [Pushes.Inspect] under a context open a push's objects only once, and keep them until release.
// Those calls must come one after another.
func KeepOpen(ctx context.Context) (_ context.Context, release func()) {
	kept := keptOpen{}
	return context.WithValue(ctx, keptOpenKey{}, kept), func() {
		for _, objects := range kept {
			objects.Close()
		}
	}
}

// Inspect calls look with a held push's record and objects, which are valid only during the call.
func (p *Pushes) Inspect(ctx context.Context, id string, look func(Record, *refs.Quarantine) error) error {
	p.tryExpire()
	p.store.deciding.RLock()
	defer p.store.deciding.RUnlock()
	kept, keeps := ctx.Value(keptOpenKey{}).(keptOpen)
	if !keeps {
		return p.withHeld(id, look)
	}
	record, err := p.findHeld(id)
	if err != nil {
		return err
	}
	path := p.store.objectsPath(id)
	if kept[path] == nil {
		objects, err := p.repo.OpenKept(path)
		if err != nil {
			return err
		}
		kept[path] = objects
	}
	return look(record, kept[path])
}
