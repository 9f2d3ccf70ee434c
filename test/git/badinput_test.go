package git

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const branch = "refs/heads/work"

var absent = object.Sum(object.KindBlob, []byte("in no pack"))

func sound(ref string, damage func([]byte) []byte) []byte {
	var p pack
	tip := p.commit(p.file(numbered(100)))
	return request(ref, tip, damage(p.bytes()))
}

func whole(pack []byte) []byte { return pack }

func flip(at int) func([]byte) []byte {
	return func(pack []byte) []byte {
		pack[(at+len(pack))%len(pack)] ^= 0xff
		return pack
	}
}

func built(build func(*pack) (tree object.ID)) []byte {
	var p pack
	tip := p.commit(build(&p))
	return request(branch, tip, p.bytes())
}

func nested(p *pack, depth int, names ...string) object.ID {
	tree := p.file("deep")
	for range depth {
		tree = p.tree(object.ModeDir, tree, names...)
	}
	return tree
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
		{"too many objects", sound(branch, flip(8)), "objects, past the limit"},
		{"missing tip", request(branch, absent, new(pack).bytes()), absent.String() + ", which is missing"},
		{"missing tree", built(func(*pack) object.ID { return absent }), absent.String() + ", which is missing"},
		{"missing blob", built(func(p *pack) object.ID { return p.tree(object.ModeFile, absent, "file") }), absent.String() + ", which is missing"},
		{"missing parent", func() []byte {
			var p pack
			tip := p.commit(p.file("orphan"), absent)
			return request(branch, tip, p.bytes())
		}(), absent.String() + ", which is missing"},
		{"missing base", built(func(p *pack) object.ID {
			p.repeat([]byte("in no pack"), 2)
			return p.file("x")
		}), "unresolved delta"},
		{"blob as tree", built(func(p *pack) object.ID { return p.add(object.KindBlob, []byte("x")) }), "is used as a tree"},
		{"longer than declared", built(func(p *pack) object.ID {
			p.entry(byte(object.KindBlob), 10, nil, zeros)
			return absent
		}), "longer than its header says"},
		{"huge blob", built(func(p *pack) object.ID {
			p.entry(byte(object.KindBlob), 3<<30, nil, nil)
			return absent
		}), "past the limit of 2.0 GiB"},
		{"huge delta", built(func(p *pack) object.ID {
			p.repeat(zeros, 1<<14)
			return absent
		}), "past the limit of 512 MiB"},
		{"many large deltas", built(func(p *pack) object.ID {
			p.repeat(zeros, 6000)
			p.repeat(zeros, 6001)
			return absent
		}), "the pack expands past the limit"},
		{"billions of paths", built(func(p *pack) object.ID { return nested(p, 32, "a", "b") }), "past the limit of 1000000 paths"},
		{"deep folders", built(func(p *pack) object.ID { return nested(p, 300, "a") }), "256 nested folders"},
		{"dots in a ref", sound("refs/heads/../../config", whole), "bad ref name"},
		{"lock as a ref", sound("refs/heads/main.lock", whole), "bad ref name"},
		{"HEAD as a ref", sound("HEAD", whole), "bad ref name"},
		{"escape in a ref", sound("refs/heads/\x1b[2J", whole), "bad ref name"},
		{"long ref", sound("refs/heads/"+strings.Repeat("a", 300), whole), "limit of 250 bytes"},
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
		said := send(built(func(p *pack) object.ID {
			stowaway = p.add(object.KindBlob, []byte("nothing judged this"))
			return p.file("sound")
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

// children lists the server's processes, zombies included.
func children(f *rig.Forge) (pids []string) {
	processes, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range processes {
		if status, _ := os.ReadFile(path); bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", f.Pid())) {
			pids = append(pids, filepath.Base(filepath.Dir(path)))
		}
	}
	return pids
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
		rig.Eventually(t, "git is at work on "+service, func() bool { return len(children(f)) > 0 })
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		rig.Eventually(t, "nothing is left of "+service, func() bool { return len(children(f)) == 0 && stored(t, f) == before })
	}
	f.Check("demo")
}
