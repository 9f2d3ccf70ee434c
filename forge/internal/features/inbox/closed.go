package inbox

import (
	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/forge/internal/host"
)

// open has the repository say, as it closes, whether an inbox needs it. Nothing changes in a closed one,
// so the front page of a forge with many need not open them all again.
func (svc *service) open(r *host.Repo) error {
	svc.empty.Delete(r.Dir)
	r.OnClose(func() {
		if svc.hasNothing(r) {
			svc.empty.Store(r.Dir, true)
		}
	})
	return nil
}

// hasNothing is false when in doubt.
func (svc *service) hasNothing(r *host.Repo) bool {
	if _, open, err := r.Places.Opened(); err != nil || len(open) > 0 {
		return false
	}
	if asking, err := svc.Runs(r).Overview.Asking(); err != nil || len(asking) > 0 {
		return false
	}
	if stopped, err := r.Jailer.Pushes.Stopped(); err != nil || len(stopped) > 0 {
		return false
	}
	return len(r.Git.Damaged())+len(r.Jailer.Pushes.Damaged()) == 0
}

func (svc *service) isEmpty(listed accounts.Repo) bool {
	_, empty := svc.empty.Load(listed.Dir)
	return empty
}
