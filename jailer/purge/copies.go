package purge

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/refs/object"
)

// copies says where the purged content is outside the history.
type copies struct {
	held      []string             // pushes that hold it, or that build on what is rewritten
	records   []string             // pushes whose title, reason or findings hold it
	uploads   map[lfs.OID]bool     // LFS uploads that hold it
	wants     map[lfs.OID]lfs.Want // missing LFS objects whose path holds it, with that path scrubbed
	artifacts []string             // that hold it, or are named by it
	keptLFS   map[lfs.OID]bool     // what the other held pushes point to
}

func (c copies) any() bool {
	return len(c.held)+len(c.records)+len(c.uploads)+len(c.wants)+len(c.artifacts) > 0
}

func (p job) findCopies(ctx context.Context) (found copies, err error) {
	if p.Ref != "" {
		found.keptLFS, err = p.jail.Pushes.HeldLFS()
		return found, err
	}
	if p.Secret != "" {
		if found, err = p.findSecret(); err != nil {
			return found, err
		}
	}
	if found.artifacts, err = p.findArtifacts(); err != nil {
		return found, err
	}
	found.keptLFS = map[lfs.OID]bool{}
	found.held, err = findHeld(ctx, p.jail.Pushes, func(record jailer.Record, objects *refs.Quarantine) (bool, error) {
		touches, err := p.rewriter.Touches(ctx, objects, record.Updates, found.uploads)
		if touches || err != nil || slices.Contains(found.records, record.ID) {
			return true, err
		}
		for _, oid := range record.LFS {
			found.keptLFS[oid] = true
		}
		return false, nil
	})
	return found, err
}

func (p job) findSecret() (found copies, err error) {
	if found.records, err = p.jail.Pushes.Matching(p.scrub); err != nil {
		return found, err
	}
	missing, err := p.repo.LFS().Missing()
	if err != nil {
		return found, err
	}
	found.wants = map[lfs.OID]lfs.Want{}
	for _, oid := range missing {
		want, err := p.jail.LFS.Wanted(oid)
		if err != nil {
			return found, err
		}
		if want != nil && p.rewriter.Scrub(want.Path) != want.Path {
			found.wants[oid] = lfs.Want{Path: p.rewriter.Scrub(want.Path), Exempt: want.Exempt}
		}
	}
	found.uploads, err = p.repo.LFS().Waiting(p.rewriter.StreamHolds)
	return found, err
}

// findArtifacts also lists the damaged ones, which nobody can get, and which might hold anything.
func (p job) findArtifacts() (ids []string, err error) {
	all, ids, err := p.jail.Artifacts.List(func(artifact.Artifact) bool { return true })
	if err != nil || len(all) == 0 {
		return ids, err
	}
	var blobSum string
	if !p.Blob.IsZero() {
		if blobSum, err = p.sumOfBlob(); err != nil {
			return nil, err
		}
	}
	for _, a := range all {
		_, content, err := p.jail.Artifacts.Open(a.ID)
		if fault.KindOf(err) == fault.NotFound { // it has just expired
			continue
		} else if err != nil {
			return nil, err
		}
		holds, err := p.rewriter.StreamHolds(io.MultiReader(strings.NewReader(a.Name+"\n"), content))
		content.Close()
		if err != nil {
			return nil, err
		}
		if holds || a.SHA256 == blobSum {
			ids = append(ids, a.ID)
		}
	}
	return ids, nil
}

// sumOfBlob is empty once the purge has dropped the blob.
func (p job) sumOfBlob() (string, error) {
	content, err := p.repo.Open(p.Blob)
	if object.IsMissing(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer content.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// scrub takes the secret out of a record, and reports whether it was there.
func (p job) scrub(record *jailer.Record) (changed bool) {
	texts := []*string{&record.Title, &record.Options.Description, &record.Reason}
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
	if scrubbed := record.Refusal.Map(p.rewriter.Scrub); scrubbed.String() != record.Refusal.String() {
		record.Refusal, changed = scrubbed, true
	}
	return changed
}

func (p job) eraseCopies(found copies) error {
	if !found.any() {
		return nil
	}
	if err := discardHeld(p.jail.Pushes, found.held, p.By.Name); err != nil {
		return err
	}
	if err := p.jail.Artifacts.Remove(found.artifacts...); err != nil {
		return err
	}
	if err := p.repo.LFS().EraseUploads(found.uploads); err != nil {
		return err
	}
	if err := p.repo.LFS().Admit("", nil, found.wants); err != nil {
		return err
	}
	return p.jail.Pushes.Redact(found.records, p.scrub)
}

// findHeld lists the held pushes that match. A damaged one is an error, since it might hold what is purged.
func findHeld(ctx context.Context, pushes *jailer.Pushes, match func(jailer.Record, *refs.Quarantine) (bool, error)) (ids []string, err error) {
	for _, id := range pushes.HeldIDs() {
		err := pushes.Inspect(ctx, id, func(record jailer.Record, objects *refs.Quarantine) error {
			matches, err := match(record, objects)
			if matches {
				ids = append(ids, id)
			}
			return err
		})
		if err != nil && !alreadyDecided(err) {
			return ids, err
		}
	}
	return ids, nil
}

func discardHeld(pushes *jailer.Pushes, ids []string, by string) error {
	for _, id := range ids {
		if _, err := pushes.Discard(id, by, "a purge erased something that it holds or builds on"); err != nil && !alreadyDecided(err) {
			return err
		}
	}
	return nil
}

func alreadyDecided(err error) bool { return fault.KindOf(err) == fault.Conflict }
