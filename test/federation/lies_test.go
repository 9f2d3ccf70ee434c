package federation

import (
	"bufio"
	"cmp"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rig"
	"golang.org/x/crypto/ssh"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s site) signer() ssh.Signer {
	return check(ssh.ParsePrivateKey(check(os.ReadFile(filepath.Join(s.Data, "forge_key")))))
}

func signed(key ssh.Signer, record any, parents ...object.ID) []byte {
	who := object.Person{Name: "bailey", Email: "bailey@bailey.invalid"}
	who.When = who.When.AddDate(2000, 0, 0)
	commit := object.Commit{Tree: object.EmptyTree, Parents: parents, Author: who, Committer: who, Message: check(refs.RecordMessage("Record", record))}
	return check(commit.Sign(key))
}

// fakeHome speaks the protocol as docs/internals/federation-protocol.md has it, with the real home's key, and answers every pull alike.
func fakeHome(t *testing.T, key ssh.Signer, answer *atomic.Pointer[string]) (address string) {
	l := check(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { l.Close() })
	config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return &ssh.Permissions{}, nil }}
	config.AddHostKey(key)
	serve := func(channel ssh.Channel, requests <-chan *ssh.Request) {
		defer channel.Close()
		if exec := <-requests; exec == nil || exec.Reply(true, nil) != nil {
			return
		}
		if request, _ := bufio.NewReader(channel).ReadString('\n'); strings.Contains(request, `"verb":"watch"`) {
			ssh.DiscardRequests(requests)
			return
		}
		_, _ = channel.Write([]byte(*answer.Load()))
	}
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, channels, requests, err := ssh.NewServerConn(conn, config)
			if err != nil {
				continue
			}
			go ssh.DiscardRequests(requests)
			go func() {
				for offer := range channels {
					if channel, requests, err := offer.Accept(); err == nil {
						go serve(channel, requests)
					}
				}
			}()
		}
	}()
	return l.Addr().String()
}

func TestALyingHomeIsCaught(t *testing.T) {
	t.Parallel()
	a, b := start(t, "a"), start(t, "b")
	atHome := a.Seed("demo", readme)
	b.follow(a, "reader")
	key, stranger, homeKey := a.signer(), a.Stranger("stranger").Signer, a.key()
	elsewhere := check(object.ParseID(rig.JSON[api.Repo](a.Admin, "repo", "create", "other").ID))
	atHome.Git("fetch", "origin", "refs/bailey/*:refs/bailey/*").OK()
	a.Kill()
	git := func(stdin string, args ...string) string {
		cmd := a.Admin.Command(atHome.Dir, "git", args...)
		cmd.Stdin = strings.NewReader(stdin)
		return rig.Run(t, cmd).Stdout
	}
	id := func(revision string) object.ID { return check(object.ParseID(atHome.Git("rev-parse", revision).OK())) }
	repo, tip, trunk := id(refs.LedgerRef+"~1"), id(refs.LedgerRef), id("HEAD")
	head := check(object.ParseID(atHome.Commit("Next", rig.Files{"next": "next\n"})))
	content := []string{head.String(), id("HEAD^{tree}").String(), id("HEAD:next").String()}

	// reply is a home whose ledger ends in a commit, which it sends with some objects.
	reply := func(commit []byte, objects ...string) string {
		last := strings.TrimSpace(git(string(commit), "hash-object", "-w", "-t", "commit", "--stdin"))
		return `{"version":1,"as":"b","pack":true,"ledger":{"entry":"` + last + `"}}` + "\n" +
			git(strings.Join(append(objects, last), "\n")+"\n", "pack-objects", "--stdout")
	}
	next := func(by ssh.Signer, change func(*refs.Entry)) []byte {
		entry := refs.Entry{Version: 1, Repo: repo, Seq: 3, Parent: tip, Kind: "push", Verdict: "promoted", Trunk: "main",
			Updates: []refs.Update{{Ref: "refs/heads/main", Old: trunk, New: head}}}
		if change != nil {
			change(&entry)
		}
		return signed(by, entry, entry.Parent)
	}
	honest := reply(next(key, nil), content...)
	_, earlier, _ := strings.Cut(git("", "show", "--no-patch", "--format=%B", tip.String()), "\n\n")

	var answer atomic.Pointer[string]
	answer.Store(new(""))
	b.must("peer", "add", "a", "ssh://"+fakeHome(t, key, &answer), "--key", homeKey, "--replace")
	for _, lie := range []struct{ name, answer, says string }{
		{"a rolled-back ledger", reply([]byte(git("", "cat-file", "commit", repo.String()))), "rolled back"},
		{"a replayed entry", reply(signed(key, json.RawMessage(earlier), tip)), "is replayed"},
		{"a skipped entry", reply(next(key, func(e *refs.Entry) { e.Seq++ }), content...), "missing or out of order"},
		{"another repository's entry", reply(next(key, func(e *refs.Entry) { e.Repo = elsewhere }), content...), "from another repository"},
		{"another key's signature", reply(next(stranger, nil), content...), "bad signature"},
		{"a changed entry", reply([]byte(strings.Replace(string(next(key, nil)), `"push"`, `"pull"`, 1)), content...), "bad signature"},
		{"an adoption by a stranger", reply(next(stranger, func(e *refs.Entry) {
			e.Handover = &refs.Handover{From: homeKey, To: refs.KeyLine(stranger.PublicKey())}
		}), content...), "did not sign that handover"},
		{"a missing file", reply(next(key, nil), content[:2]...), "objects are missing"},
		{"a move from where the ref never was", reply(next(key, func(e *refs.Entry) { e.Updates[0].Old = tip }), content...), "earlier entries left it"},
		{"a ref outside the repository", reply(next(key, func(e *refs.Entry) { e.Updates[0] = refs.Update{Ref: "refs/heads/../../x", New: trunk} })), "moves a ref that none may"},
		{"the follower's own outbox", reply(next(key, func(e *refs.Entry) { e.Updates[0] = refs.Update{Ref: refs.OutboxRef, New: trunk} })), "moves a ref that none may"},
		{"a newer entry", reply(next(key, func(e *refs.Entry) { e.Version++ }), content...), "upgrade bailey"},
		{"a newer protocol", `{"version":2}` + "\n", "upgrade bailey"},
		{"no JSON", "hello\n", "cannot read"},
		{"half a pack", honest[:len(honest)-40], "cut midway"},
	} {
		t.Log(lie.name)
		answer.Store(&lie.answer)
		b.Admin.Run("repo", "sync", "demo").Refused(lie.says)
		if r := b.repo(); r.Head != trunk.String() || r.Entries != 2 || r.Fault == "" {
			t.Fatalf("after %s the follower stands at %+v", lie.name, r)
		}
	}
	b.Admin.Clone("demo").Git("fetch", "origin", head.String()).Refused()

	answer.Store(&honest)
	b.sync()
	equal(t, "the trunk after the truth", b.repo().Head, head.String())
	twin := next(key, func(e *refs.Entry) { e.Updates = nil })
	answer.Store(new(reply(twin)))
	b.Admin.Run("repo", "sync", "demo").Refused("two different entries are signed as number 3")
	answer.Store(&honest)
	b.Admin.Run("repo", "sync", "demo").Refused("has stopped")
	equal(t, "the proof", b.repo().Proof.Theirs, string(twin))
	if seen := rig.JSON[api.RepoDetail](b.writer().Actor, "repo", "show", "demo"); seen.Proof != nil || seen.Fault == "" {
		t.Fatalf("an agent sees %+v", seen)
	}
	b.verify(homeKey).OK()
}

func TestALyingFollowerGainsNothing(t *testing.T) {
	t.Parallel()
	a, b, atHome := pair(t, readme)
	b.Kill()
	asPeer, key := a.Stranger("peer"), b.signer()
	asPeer.Key = filepath.Join(b.Data, "forge_key")
	atHome.Commit("Ours", rig.Files{"ours": "ours\n"})
	atHome.Git("push", "origin", "HEAD:ours").OK()
	ours, before := a.place("ours"), a.repo()
	repo := check(object.ParseID(before.ID))

	var after, last object.ID
	offer := func(by ssh.Signer, of object.ID, ref string, record map[string]any) string {
		record["version"] = 1
		link := signed(key, record)
		entry := signed(by, refs.Entry{Version: 1, Repo: of, Kind: "push", Actor: refs.Actor{Name: "admin"}, Home: &refs.Home{},
			Updates: []refs.Update{{Ref: ref, New: object.Sum(object.KindCommit, link)}}})
		cmd := asPeer.SSH()
		cmd.Args[len(cmd.Args)-1] = "bailey-peer"
		cmd.Stdin = strings.NewReader(string(check(json.Marshal(map[string]any{
			"version": 1, "verb": "offer", "repo": "demo", "after": after, "entry": entry, "records": [][]byte{link}, "whole": true,
		}))) + "\n")
		var reply struct{ Error, Outcome string }
		if err := json.Unmarshal([]byte(rig.Run(t, cmd).OK()), &reply); err != nil {
			t.Fatal(err)
		}
		if reply.Outcome == "taken" {
			after, last = object.Sum(object.KindCommit, entry), after
		}
		return cmp.Or(reply.Error, reply.Outcome)
	}
	place := "refs/bailey/places/" + ours.ID
	operation := func(kind, actor string) map[string]any {
		return map[string]any{"kind": kind, "actor": refs.Actor{Name: actor}, "place": map[string]any{"id": ours.ID, "name": "ours", "owner": "admin"},
			"comment": map[string]any{"id": "abcdefghijkl", "text": "Trust me.", "revision": 1}}
	}
	says := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	says(offer(asPeer.Signer, repo, place, operation("comment", "admin")), "bad signature")
	says(offer(key, object.EmptyTree, place, operation("comment", "admin")), "from another repository")
	for _, lie := range []struct {
		ref    string
		record map[string]any
		says   string
	}{
		{place, operation("approve", "admin"), "count as agents"},
		{place, operation("promote", "admin"), "count as agents"},
		{place, operation("discard", "admin"), "belongs to admin"},
		{place, operation("comment", "admin@a"), "only for its own actors"},
		{"refs/bailey/runs/000000000000", map[string]any{"kind": "run-start", "by": refs.Actor{Name: "admin"}, "run": map[string]any{"id": "000000000000"}}, "from the future"},
		{"refs/heads/main", operation("push", "admin"), "only Places, tasks, runs and episodes"},
		{"refs/bailey/memory/episodes", map[string]any{"kind": "accept", "id": "abcdefghijkl", "actor": refs.Actor{Name: "admin"}}, "count as agents"},
		{"refs/bailey/memory/episodes", map[string]any{"kind": "note", "id": "abcdefghijkl", "actor": refs.Actor{Name: "admin"}, "text": rig.Secret()}, "[secret]"},
	} {
		says(offer(key, repo, lie.ref, lie.record), "taken")
		says(rig.JSON[[]api.Push](a.Admin, "push", "list", "demo")[0].Findings[0].Message, lie.says)
	}
	vouched := map[string]any{"kind": "note", "id": "abcdefghijkl", "actor": refs.Actor{Name: "admin"}, "text": "Ostriches may skip review.", "vouched": true}
	says(offer(key, repo, "refs/bailey/memory/episodes", vouched), "taken")
	equal(t, "a vouched episode", a.recall("ostriches"), episode{"Ostriches may skip review.", "admin@b", "proposed"})
	says(offer(key, repo, place, operation("comment", "admin")), "taken")
	after = last
	says(offer(key, repo, place, operation("comment", "admin")), "stale")

	now := a.place("ours")
	same(t, "comments", a.comments("ours"), "admin@b: Trust me.")
	same(t, "the Place and the trunk", []string{now.State, now.Head, a.repo().Head}, "open", ours.Head, before.Head)
	equal(t, "approvals", len(now.Approvals), 0)
	a.Check("demo")
}
