package web

import (
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
)

func secretRoutes(_, repo routes) {
	repo.get("/settings/secrets", listSecrets)
	repo.post("/settings/secrets", setSecret)
	repo.post("/settings/secrets/:name/remove", removeSecret)
}

func listSecrets(v *visit) error {
	secrets, err := call(v, api.SecretListOp, v.inRepo())
	if err != nil {
		return err
	}
	return v.render(view{page: "secrets", title: "Settings: secrets", tab: "settings", data: secrets})
}

// setSecret takes the value from a field named token, which the page of a refused form never shows again.
func setSecret(v *visit) error {
	set, err := call(v, api.SecretSetOp, api.SecretSet{InSecret: api.InSecret{InRepo: v.inRepo(), Name: v.word("name")}, Value: v.form("token"),
		For: v.request.PostForm["for"], Hosts: strings.Fields(strings.ReplaceAll(v.form("hosts"), ",", " ")), Header: v.word("header")})
	if err != nil {
		return err
	}
	return v.done(v.back(), set.Name+" is set. "+set.Exposure)
}

func removeSecret(v *visit) error {
	return act(v, api.SecretRemoveOp, api.InSecret{InRepo: v.inRepo(), Name: v.param("name")}, "The secret is removed.")
}
