package jailer

import (
	"cmp"
	"context"
	"slices"

	"github.com/bailey-forge/bailey/internal/durable"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
)

// aside is where the subject of a purge is, other than in git's store.
type aside struct {
	held    []string // pushes that hold it, or build on what is rewritten
	records []string // pushes whose title, reason or findings hold it
	uploads map[lfs.OID]bool
	wants   map[lfs.OID]lfs.Want // as they are without it
	spared  map[lfs.OID]bool     // what the other held pushes point to
}

func (a aside) any() bool { return len(a.held)+len(a.records)+len(a.uploads)+len(a.wants) > 0 }

func (p purge) findAside(ctx context.Context) (found aside, err error) {
	if p.Ref != "" {
		found.spared, err = p.heldLarge()
		return found, err
	}
	if p.Secret != "" {
		if found, err = p.findTexts(); err != nil {
			return found, err
		}
	}
	found.spared = map[lfs.OID]bool{}
	found.held, err = p.heldThat(func(record Record, objects *refs.Quarantine) (bool, error) {
		touches, err := p.rewriter.Touches(ctx, objects, record.Updates, found.uploads)
		if touches || err != nil || slices.Contains(found.records, record.ID) {
			return true, err
		}
		for _, oid := range record.Large {
			found.spared[oid] = true
		}
		return false, nil
	})
	return found, err
}

func (p purge) findTexts() (found aside, err error) {
	for _, l := range p.docket.list(func(label) bool { return true }) {
		record, err := p.docket.read(l.id)
		if err != nil {
			return found, err
		}
		if p.scrub(&record) {
			found.records = append(found.records, l.id)
		}
	}
	store := p.repo.Large()
	missing, err := store.Missing()
	found.wants = map[lfs.OID]lfs.Want{}
	for i := 0; i < len(missing) && err == nil; i++ {
		var want *lfs.Want
		if want, err = wantOf(store, missing[i]); want != nil && p.rewriter.Scrub(want.Path) != want.Path {
			found.wants[missing[i]] = lfs.Want{Path: p.rewriter.Scrub(want.Path), Exempt: want.Exempt}
		}
	}
	if err == nil {
		found.uploads, err = store.Waiting(p.rewriter.StreamHolds)
	}
	return found, err
}

// scrub takes the secret out of a record, and reports whether it was there.
func (p purge) scrub(record *Record) (changed bool) {
	texts := []*string{&record.Title, &record.Reason}
	for i := range record.Updates {
		texts = append(texts, &record.Updates[i].Ref)
	}
	for i := range record.Findings {
		f := &record.Findings[i]
		texts = append(texts, &f.Ref, &f.Path, &f.Message)
	}
	for _, text := range texts {
		if scrubbed := p.rewriter.Scrub(*text); scrubbed != *text {
			*text, record.Places, changed = scrubbed, nil, true // only a held push needs its Places, and this one is discarded
		}
	}
	return changed
}

func (p purge) eraseAside(found aside) error {
	if err := p.discard(found.held, p.By.Name); err != nil || !found.any() {
		return err
	}
	for _, id := range found.records {
		if err := p.docket.edit(id, p.scrub); err != nil {
			return err
		}
	}
	store := p.repo.Large()
	// Deciding a push does not wait for the disk to forget its objects and its earlier record.
	return cmp.Or(store.EraseUploads(found.uploads), store.Admit("", nil, found.wants), durable.MkdirAll(p.docket.dir), durable.Sync(p.docket.dir))
}
