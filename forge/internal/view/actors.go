package view

import (
	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/forge/internal/accounts"
)

// Actor is an account as callers see it.
func Actor(a accounts.Actor) api.Actor {
	return api.Actor{Name: a.Name, Kind: string(a.Kind), Owner: a.Owner, Admin: a.Admin,
		Disabled: a.Disabled || a.OwnerDisabled, OwnerDisabled: a.OwnerDisabled && !a.Disabled, Created: a.Created, Expires: a.Expires}
}
