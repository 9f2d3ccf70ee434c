package git

import (
	"bytes"
	"crypto/rand"
	"io"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rawgit"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const branch = rawgit.Branch

var absent = object.Sum(object.KindBlob, []byte("in no pack"))

func sound(ref string, damage func([]byte) []byte) []byte {
	var p rawgit.Pack
	tip := p.Commit(p.File(numbered(100)))
	return rawgit.Push(ref, tip, damage(p.Bytes()))
}

func whole(pack []byte) []byte { return pack }

func flip(at int) func([]byte) []byte {
	return func(pack []byte) []byte {
		pack[(at+len(pack))%len(pack)] ^= 0xff
		return pack
	}
}

func TestBadPushesLeaveNothing(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	agent := f.Admin.Agent("agent-1")
	c := f.Seed("demo", rig.Files{"README.md": "A demo.\n"}, agent)
	send := func(request []byte) string {
		cmd := agent.SSH("git-receive-pack", "demo")
		cmd.Stdin = bytes.NewReader(request)
		said := rig.Run(t, cmd)
		return said.Stdout + said.Stderr
	}
	zeros := make([]byte, 1<<16)
	before := stored(t, f)
	for _, bad := range []struct {
		name    string
		request []byte
		cause   string
	}{
		{"no pack", sound(branch, func([]byte) []byte { return nil }), "the pack is truncated"},
		{"half a pack", sound(branch, func(p []byte) []byte { return p[:len(p)/2] }), "the pack is truncated"},
		{"no checksum", sound(branch, func(p []byte) []byte { return p[:len(p)-1] }), "the pack is truncated"},
		{"not a pack", sound(branch, flip(0)), "the pack is corrupt"},
		{"damaged content", sound(branch, flip(100)), "the pack is corrupt"},
		{"wrong checksum", sound(branch, flip(-1)), "the pack is corrupt"},
		{"missing tip", rawgit.Push(branch, absent, new(rawgit.Pack).Bytes()), absent.String() + ", which is missing"},
		{"missing tree", rawgit.Built(func(*rawgit.Pack) object.ID { return absent }), absent.String() + ", which is missing"},
		{"missing blob", rawgit.Built(func(p *rawgit.Pack) object.ID { return p.Tree(object.ModeFile, absent, "file") }), absent.String() + ", which is missing"},
		{"missing parent", func() []byte {
			var p rawgit.Pack
			tip := p.Commit(p.File("orphan"), absent)
			return rawgit.Push(branch, tip, p.Bytes())
		}(), absent.String() + ", which is missing"},
		{"missing base", rawgit.Built(func(p *rawgit.Pack) object.ID {
			p.Repeat([]byte("in no pack"), 2)
			return p.File("x")
		}), "unresolved delta"},
		{"blob as tree", rawgit.Built(func(p *rawgit.Pack) object.ID { return p.Add(object.KindBlob, []byte("x")) }), "is used as a tree"},
		{"longer than declared", rawgit.Built(func(p *rawgit.Pack) object.ID {
			p.Entry(byte(object.KindBlob), 10, nil, zeros)
			return absent
		}), "longer than its header says"},
		{"dots in a ref", sound("refs/heads/../../config", whole), "bad ref name"},
		{"lock as a ref", sound("refs/heads/main.lock", whole), "bad ref name"},
		{"HEAD as a ref", sound("HEAD", whole), "bad ref name"},
		{"escape in a ref", sound("refs/heads/\x1b[2J", whole), "bad ref name"},
		{"not git", []byte("hello\n"), "a packet has a bad length"},
		{"half a command", []byte("0032abc"), "cut short"},
	} {
		t.Run(bad.name, func(t *testing.T) {
			if said := send(bad.request); !strings.Contains(said, bad.cause) || strings.Contains(said, "ok refs/") {
				t.Errorf("the answer does not refuse with %q:\n%q", bad.cause, said)
			}
			equal(t, "the files on disk", stored(t, f), before)
		})
	}

	t.Run("stock git hears why, though it is still sending", func(t *testing.T) {
		c.Write(rig.Files{".git/message": strings.Repeat("word\n", 7<<20), "noise": noise(4 << 20)})
		c.Git("add", "noise").OK()
		c.Git("commit", "--quiet", "--cleanup=verbatim", "--file=.git/message").OK()
		c.Git("push", "origin", "HEAD:work").Refused("one commit that expands to 35 MiB, past the limit of 32 MiB")
		equal(t, "the files on disk", stored(t, f), before)
	})
	for _, name := range []string{"../demo", "demo/../demo", "a/b/c", "-demo", "nothing"} {
		agent.Run("git-receive-pack", name).Refused("hint:")
		agent.Run("git-upload-pack", name).Refused("hint:")
	}
	equal(t, "the files on disk", stored(t, f), before)

	t.Run("the sound twin enters, without what it does not reach", func(t *testing.T) {
		var stowaway object.ID
		said := send(rawgit.Built(func(p *rawgit.Pack) object.ID {
			stowaway = p.Add(object.KindBlob, []byte("nothing judged this"))
			return p.File("sound")
		}))
		if !strings.Contains(said, "ok "+branch) {
			t.Fatalf("it was refused: %q", said)
		}
		c.Git("fetch", "origin", stowaway.String()).Refused("not our ref")
	})
	f.Check("demo")
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestHangingUpLeavesNothing(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	tip := f.Seed("demo", rig.Files{"noise": noise(8 << 20)}).Git("rev-parse", "HEAD").OK()
	before := stored(t, f)
	for service, request := range map[string][]byte{
		"git-receive-pack": sound(branch, func(p []byte) []byte { return p[:len(p)/2] }),
		"git-upload-pack":  []byte("0032want " + tip + "\n00000009done\n"), // and then reads too little
	} {
		cmd := f.Admin.SSH(service, "demo")
		in, _ := cmd.StdinPipe()
		_, _ = cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(in, bytes.NewReader(request))
		rig.Eventually(t, "git is at work on "+service, func() bool { return len(f.Children()) > 0 })
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		rig.Eventually(t, "nothing is left of "+service, func() bool { return len(f.Children()) == 0 && stored(t, f) == before })
	}
	f.Check("demo")
}
