package web

import (
	"github.com/bailey-forge/bailey/forge/api"
)

func updatePlace(v *visit) error {
	p, err := call(v, api.PlaceUpdateOp, postedPlace(v))
	if err != nil {
		return err
	}
	return v.done(repoURL(v.repo.Name, "places", p.ID), "`"+p.Name+"` is up to date with `"+p.Target+"`.")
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
