package web

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs"
)

func updatePlace(v *visit) error {
	p, err := call(v, api.PlaceUpdateOp, postedPlace(v))
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "`"+p.Name+"` is up to date with `"+p.Target+"`.")
}

// IsTipOf reports whether a branch is at a commit.
func (f *frame) IsTipOf(branch, commit string) bool {
	at, err := call(f.visit, api.CodeFindOp, api.CodeFind{InRepo: f.visit.inRepo(), Address: refs.Heads + branch})
	return err == nil && at.Commit == commit
}

func backportPlace(v *visit) error {
	p, err := call(v, api.PlaceBackportOp, api.PlaceBackport{InPlace: postedPlace(v), Branch: v.word("branch")})
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "Opened `"+p.Name+"`.")
}

func revertPlace(v *visit) error {
	p, err := call(v, api.PlaceRevertOp, postedPlace(v))
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "Opened `"+p.Name+"`.")
}
