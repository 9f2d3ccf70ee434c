package federation

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestALocalNameNeverResolvesToAPeersPlace(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	b.Kill()
	asPeer, key, repo := a.Stranger("peer"), b.signer(), a.repo()
	asPeer.Key = filepath.Join(b.Data, "forge_key")
	var after object.ID
	open := func(name, id string) {
		t.Helper()
		admin := refs.Actor{Name: "admin"}
		link := signed(key, map[string]any{"version": 1, "kind": "open", "revises": true, "actor": admin,
			"place": map[string]any{"id": id, "name": name, "owner": "admin", "head": repo.Head}})
		entry := signed(key, refs.Entry{Version: 1, Repo: check(object.ParseID(repo.ID)), Kind: "push", Actor: admin, Home: &refs.Home{},
			Updates: []refs.Update{{Ref: "refs/bailey/places/" + id, New: object.Sum(object.KindCommit, link)}}})
		cmd := asPeer.SSH()
		cmd.Args[len(cmd.Args)-1] = "bailey-peer"
		cmd.Stdin = strings.NewReader(string(check(json.Marshal(map[string]any{
			"version": 1, "verb": "offer", "repo": "demo", "after": after, "entry": entry, "records": [][]byte{link}, "whole": true,
		}))) + "\n")
		rig.Run(t, cmd).OK()
		after = object.Sum(object.KindCommit, entry)
		equal(t, "the owner of the peer's Place", a.place("b/"+name).Owner, "admin@b")
	}

	a.must("place", "create", "demo", "documentation")
	open("one", "documentation")
	equal(t, "the Place that a maintainer would promote", a.place("documentation").Owner, "admin")

	open("two", "dependencies")
	atHome.Git("push", "origin", "HEAD:dependencies").Refused("is the ID of a Place")
	a.Admin.Run("place", "create", "demo", "dependencies").Refused("is the ID of a Place")

	address, line := "ssh://"+b.SSH, refs.KeyLine(key.PublicKey())
	a.must("peer", "remove", "b")
	a.must("peer", "add", "B", address, "--key", line)
	a.Admin.Run("repo", "share", "demo", "B", "writer").Refused("`peer remove B`", "`peer add b "+address+" --key '"+line+"'`")
	a.must("peer", "remove", "B")
	a.must("peer", "add", "b", address, "--key", line)
	a.must("repo", "share", "demo", "b", "writer")
}

func TestNamesKeepTheirForgeThroughAnAdoption(t *testing.T) {
	t.Parallel()
	a, b, _ := pair(t, readme)
	a.must("memory", "add", "demo", "Signed at home.")
	failed := rig.JSON[run](b.Admin, "run", "start", "demo", "fix", "--", "false")
	b.Admin.Run("run", "wait", "demo", failed.ID)
	b.sync()
	a.Admin.Run("run", "retry", "demo", failed.ID).Refused("belongs to the forge b", "run fork")

	signerOf := func(rev string) string {
		t.Helper()
		c := b.Admin.Clone("demo")
		c.Git("fetch", "origin", "refs/bailey/*:refs/bailey/*").OK()
		c.Write(rig.Files{"signers": b.must("repo", "signers", "demo") + "\n"})
		return c.Git("-c", "gpg.ssh.allowedSignersFile=signers", "log", "-1", "--format=%G? %GS", rev).OK()
	}
	equal(t, "the signer of the ledger", signerOf("refs/bailey/ledger"), "G bailey@a@bailey.invalid")
	equal(t, "the signer of the outbox", signerOf("refs/bailey/outbox"), "G bailey@bailey.invalid")

	a.Kill()
	b.must("repo", "adopt", "demo", "--yes")
	b.must("place", "comment", "demo", "b/fix", "By the name that the old home gave it.")
	equal(t, "the adopter's admin", signerOf("refs/bailey/places/"+b.place("fix").ID), "G admin@bailey.invalid")
	if signers := b.must("repo", "signers", "demo"); !strings.Contains(signers, "admin@a@bailey.invalid ") {
		t.Fatalf("the old home's admin is not among\n%s", signers)
	}
}

func TestATagsNameNeverLeadsToAFollowersPlace(t *testing.T) {
	t.Parallel()
	_, b, atHome := pair(t, readme)
	c := b.writer()
	c.Commit("Unreviewed", rig.Files{"README.md": "Unreviewed.\n"})
	c.Git("push", "origin", "HEAD:refs/heads/v1.0").OK()
	b.sync()
	atHome.Git("push", "origin", "HEAD:refs/tags/v1.0").OK() // there the Place is b/v1.0
	b.sync()

	equal(t, "the tag's page", b.browse()("/demo/-/raw/v1.0/README.md"), readme["README.md"])
	equal(t, "a clone of the tag", b.Admin.Clone("demo", "--branch", "v1.0").Git("rev-parse", "HEAD").OK(), b.repo().Head)
	equal(t, "the Place", b.place("b/v1.0").Owner, "agent-1")
	c.Git("push", "origin", "HEAD:refs/heads/v1.0").Refused("name of a tag")
}
