package federation

import (
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

func TestWhatTheHomeAcceptsFromAPeerUnverified(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	link, work := b.throughRelay(a), b.writer()

	t.Log("under require_signed, a peer's commits need a signature")
	link.cutAfter(0)
	atHome.Commit("Require signatures", rig.Files{".bailey/policy.yaml": "require_signed: true\n"})
	atHome.Git("push", "origin", "HEAD:main").OK()
	work.Git("-c", "gpg.format=ssh", "-c", "user.signingKey="+work.Actor.Key, "commit", "--allow-empty", "--gpg-sign", "--message", "Signed").OK()
	work.Git("push", "origin", "HEAD:signed").OK()
	work.Commit("Not signed", nil)
	work.Git("push", "origin", "HEAD:unsigned").OK()
	link.mend()
	if said := b.sync(); !strings.Contains(said, "[unsigned]") {
		t.Fatalf("the sync said %q", said)
	}
	equal(t, "the signed Place", a.place("b/signed").State, "open")
	a.Admin.Run("place", "show", "demo", "b/unsigned").Refused()
	a.must("place", "promote", "demo", "b/signed")

	t.Log("what the home refuses to forget, the follower recalls again")
	episode := rig.JSON[struct{ ID string }](work.Actor, "memory", "add", "demo", "Walruses need the staging database.").ID
	b.sync()
	link.cutAfter(0)
	a.must("memory", "accept", "demo", episode)
	work.Actor.Run("memory", "forget", "demo", episode).OK()
	equal(t, "what the follower recalls meanwhile", b.must("memory", "recall", "demo", "walruses", "--json"), "[]")
	link.mend()
	b.sync()
	equal(t, "the episode's trust", b.recall("walruses").Trust, "promoted")

	t.Log("only a writer's outbox excuses a ref that differs from the ledger")
	c := a.Admin.Clone("demo", "--mirror")
	c.Git("fetch", "origin", "+refs/bailey/*:refs/bailey/*").OK()
	c.Git("branch", "release", "main").OK()
	c.Write(rig.Files{"forge.pub": a.key()})
	verifyWithOutbox := func(by ssh.Signer) rig.Result {
		repo := rig.JSON[api.Repo](a.Admin, "repo", "show", "demo")
		c.Write(rig.Files{"entry": string(signed(by, refs.Entry{Version: 1, Repo: check(object.ParseID(repo.ID)), Seq: 1, Home: &refs.Home{},
			Updates: []refs.Update{{Ref: "refs/heads/release", New: check(object.ParseID(c.Git("rev-parse", "main").OK()))}}}))})
		c.Git("update-ref", refs.OutboxRef, c.Git("hash-object", "-w", "-t", "commit", "entry").OK()).OK()
		return rig.Run(t, a.Admin.Command(c.Dir, rig.Binary(t), "verify", ".", "--forge-key", "forge.pub"))
	}
	verifyWithOutbox(a.Stranger("stranger").Signer).Refused("does not name as a writer")
	if said := verifyWithOutbox(b.signer()).OK(); !strings.Contains(said, "refs/heads/release") {
		t.Fatalf("verify did not list the pending branch: %s", said)
	}
}
