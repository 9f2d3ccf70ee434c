package web

import (
	"maps"
	"slices"

	"github.com/bailey-forge/bailey/forge/api"
)

type ledgerPage struct {
	listing[api.Entry]
	Kinds []string
}

func showLedger(v *visit) error {
	entries, err := list(v, api.RepoLogOp, api.RepoLog{InRepo: v.inRepo(), Kind: v.query("kind"), Actor: v.filter("actor"), Match: v.filter("q"), Page: v.page()})
	if err != nil {
		return err
	}
	return v.render(view{page: "ledger", title: "Ledger", tab: "ledger", data: ledgerPage{entries, slices.Sorted(maps.Keys(api.EntryPhrases))}})
}
