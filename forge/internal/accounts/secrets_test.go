package accounts

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestEachSecretIsListedUnderTheLabelThatSealedIt(t *testing.T) {
	path, ctx := filepath.Join(t.TempDir(), File), t.Context()
	s := openAt(t, path)
	must(s.Actors.AddActor(ctx, NewActor{Name: "admin", Kind: Human}))
	check(s.Repos.AddRepo(ctx, Repo{Name: "demo", Dir: "demo.git"}, "admin"))
	model := Model{Owner: "admin", Name: "main", Kind: "openai", URL: "https://models.example.com", Sealed: []byte{1}}
	trigger := Trigger{Repo: "demo", Name: "deploy", By: "admin", Sealed: []byte{2}}
	webhook := Webhook{ID: "first", Repo: "demo", AddedBy: "admin", Sealed: []byte{3}}
	mirror := Mirror{Repo: "demo", URL: "https://git.example.com/demo", SetBy: "admin", Password: []byte{4}}
	check(s.Models.AddModel(ctx, model, false))
	check(s.Triggers.EnableTrigger(ctx, trigger))
	check(s.Triggers.EnableTrigger(ctx, Trigger{Repo: "demo", Name: "plain", By: "admin", Sealed: []byte{}}))
	check(s.Webhooks.AddWebhook(ctx, webhook))
	check(s.Mirrors.SetMirror(ctx, mirror))
	token := RepoSecret{Dir: "demo.git", Name: "TOKEN", Uses: "setup runs", Hosts: "example.com", Header: "X-Key", Sealed: []byte{5}}
	check(s.Secrets.SetSecret(ctx, "demo", token))
	equal(t, fmt.Sprint(must(Secrets(ctx, path))), fmt.Sprint([]Secret{
		{model.Label(), model.Sealed}, {trigger.Label(), trigger.Sealed}, {webhook.Label(), webhook.Sealed}, {mirror.Label(), mirror.Password},
		{token.Label(), token.Sealed},
	}))
}
