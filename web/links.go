package web

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
)

// HasRun is false for a run that a record names, and that stayed on its forge because the home refused it.
func (f *frame) HasRun(id, actor string) bool {
	v := f.visit
	return refs.PeerOf(actor) == "" || finds(v, api.RunShowOp, api.RunShow{InRun: api.InRun{InRepo: v.inRepo(), ID: id}, Brief: true})
}

// HasPush is false for work of a follower's own that became a push only at the home.
func (f *frame) HasPush(id, actor string) bool {
	v := f.visit
	return f.Repo.Home == "" || refs.PeerOf(actor) != "" ||
		finds(v, api.PushShowOp, api.PushShow{InPush: api.InPush{InRepo: v.inRepo(), ID: id}, Brief: true})
}

// finds asks once for each page, since many rows may name one thing.
func finds[In comparable, Out any](v *visit, op api.Op[In, Out], in In) bool {
	if found, asked := v.found[in]; asked {
		return found
	}
	if v.found == nil {
		v.found = map[any]bool{}
	}
	_, err := call(v, op, in)
	v.found[in] = fault.KindOf(err) != fault.NotFound
	return v.found[in]
}
