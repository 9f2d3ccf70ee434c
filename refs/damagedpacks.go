package refs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/refs/internal/gitexec"
	"github.com/bailey-forge/bailey/refs/internal/odb"
)

// packDamage is what repacks have learned of damaged packs. It is not stored, so a pack that has been put back counts again at the next start.
type packDamage struct {
	packs   sync.Map // the Base of each
	any     atomic.Bool
	reached atomic.Bool // a branch or a tag needs a damaged object, so git cannot walk the whole history
}

// gitRefused reports whether git itself gave up, and not for want of a disk.
func gitRefused(err error) bool {
	refusal, ok := errors.AsType[*gitexec.Error](err)
	return ok && refusal.Status > 0 && !disk.Trouble(err)
}

// findDamagedPacks has git verify each pack that is not yet known to be damaged, and names those that fail.
func (p *repack) findDamagedPacks(ctx context.Context) (found error) {
	for _, pack := range p.before.Packs() {
		if p.isDamaged(pack) {
			continue
		}
		c, err := p.work.command("verify-pack", pack.Base+".idx")
		if c.Background = true; err == nil {
			err = p.repo.storage.git.Run(ctx, c)
		}
		if gitRefused(err) {
			p.damage.packs.Store(pack.Base, true)
			p.damage.any.Store(true)
			err = fmt.Errorf("%s.pack is damaged, so repacks leave it as it is; put it back from a backup and restart the forge: %w", filepath.Base(pack.Base), err)
		}
		found = errors.Join(found, err)
	}
	return found
}

func (p *repack) isDamaged(pack *odb.Pack) bool {
	_, damaged := p.damage.packs.Load(pack.Base)
	return damaged
}
