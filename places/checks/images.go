package checks

import (
	"context"
	"slices"
	"time"

	"github.com/bailey-forge/bailey/places"
)

// A check that has failed runs again once its images are others, as when a missing one has been pushed. No registry says when that is,
// and polling would make an idle Place cost something. So they are asked when a check starts, and when someone looks at a failure.

// doubtEvery spaces out the questions that looking at failures causes.
const doubtEvery = 2 * time.Second

// doubtImages has the registries asked in the background. It needs the runner's lock.
func (r *Runner) doubtImages() {
	if r.config.Images != nil && time.Since(r.doubted) >= doubtEvery {
		r.doubted = time.Now()
		r.doubtsImages.Store(true)
		r.wake.Send()
	}
}

func (r *Runner) askRegistries(ctx context.Context) {
	defer r.store.Repo.Maintenance.BeginTask()()
	if images, err := r.config.Images.PinImages(ctx, r.store.Repo.Snapshot()); err == nil {
		r.noteImages(images)
	}
}

func (r *Runner) noteImages(images []places.Image) {
	var changed bool
	r.locked(func() { changed, r.images = !slices.Equal(r.images, images), images })
	if !changed {
		return
	}
	rules := r.store.Policy()
	if found, err := r.store.Select(1, func(p *places.Place) bool { return r.failedInOtherImages(rules, p) }); err != nil || len(found) > 0 {
		r.Reconsider()
	}
}

// failedInOtherImages reports whether a Place has a failure from before the images became what they are.
func (r *Runner) failedInOtherImages(rules *places.Policy, p *places.Place) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.images == nil || !checkedUnasked(p) {
		return false
	}
	for i, check := range rules.Checks {
		result := resultFor(p.Checked.Results, rules.CheckKeys[i])
		if check.Reporter == "" && result != nil && !result.Passed() && !slices.Equal(result.Images, r.images) {
			return true
		}
	}
	return false
}
