package limits

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/refs/object"
	"github.com/bailey-forge/bailey/test/internal/rawgit"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const (
	mib = 1 << 20
	// memoryCap holds for the server, and for each git that it starts.
	memoryCap = 512 * mib
	// inTransit is what sockets, pipes and SSH's window hold of an input that nobody reads.
	inTransit = 16 * mib
)

// overLimit is one way past a limit.
type overLimit struct {
	name    string
	send    func(*testing.T, io.Reader) (said string)
	input   io.Reader
	refusal string
	limit   int64 // in bytes, if the input is large
}

func TestPastEachLimitTheRefusalIsCheap(t *testing.T) {
	t.Parallel()
	m := capped(t, "--max-push-size", "8MiB", "--max-lfs-size", "1MiB")
	m.refuses(t, append(m.pushes(), m.requests()...)...)
}

// So many commits need a larger pack than the other cases are allowed.
func TestPastTheLimitOfCommitsTheRefusalIsCheap(t *testing.T) {
	t.Parallel()
	m := capped(t)
	var commits rawgit.Pack
	tree := commits.File("alike")
	tip := commits.Commit(tree)
	for range 100_000 {
		tip = commits.Commit(tree, tip)
	}
	m.refuses(t, overLimit{"too many commits", m.overSSH("git-receive-pack", "demo"),
		bytes.NewReader(rawgit.Push(rawgit.Branch, tip, commits.Bytes())), "limit of 100000 new commits", 32 * mib})
}

func capped(t *testing.T, flags ...string) team {
	f := rig.New(t, t.TempDir(), flags...)
	f.Ulimit(fmt.Sprint("-d ", memoryCap>>10))
	f.Start()
	return gather(f, readme)
}

func (m team) refuses(t *testing.T, all ...overLimit) {
	f := m.Forge
	slices.SortStableFunc(all, func(a, b overLimit) int { return cmp.Compare(a.limit, b.limit) }) // so that none hides in the garbage of another
	for _, e := range all {
		t.Run(e.name, func(t *testing.T) {
			before := resetPeak(t, f)
			said := e.send(t, e.input)
			if !strings.Contains(said, e.refusal) || strings.Contains(said, "ok refs/") {
				t.Errorf("the answer does not refuse with %q:\n%.2000q", e.refusal, said)
			}
			if input, ok := e.input.(*endless); ok && input.given.Load() > e.limit+inTransit {
				t.Errorf("the forge took %d MiB of the input", input.given.Load()/mib)
			}
			if grown := peak(t, f) - before; grown > 64*mib+4*e.limit {
				t.Errorf("the forge grew by %d MiB", grown/mib)
			}
		})
	}
	m.othersAreServed()
	f.Check("demo")
}

func resetPeak(t *testing.T, f *rig.Forge) int64 {
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", f.Pid()), []byte("5"), 0); err != nil {
		t.Fatal(err)
	}
	return peak(t, f)
}

func peak(t *testing.T, f *rig.Forge) (kib int64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", f.Pid())))), "VmHWM:")
	if _, err := fmt.Sscan(rest, &kib); err != nil {
		t.Fatal("the forge is gone")
	}
	return kib << 10
}

func (m team) overSSH(words ...string) func(*testing.T, io.Reader) string {
	return func(t *testing.T, input io.Reader) string {
		cmd := m.noisy.SSH(words...)
		cmd.Stdin = input
		said := rig.Run(t, cmd)
		return said.Stdout + said.Stderr
	}
}

func (m team) overHTTP(path string, headers ...string) func(*testing.T, io.Reader) string {
	return func(t *testing.T, input io.Reader) string {
		return answer(m.post(t, path, input, append(headers, m.bearer)...))
	}
}

func built(build func(*rawgit.Pack) object.ID) io.Reader { return bytes.NewReader(rawgit.Built(build)) }

func nested(depth int, names ...string) io.Reader {
	return built(func(p *rawgit.Pack) object.ID {
		tree := p.File("deep")
		for range depth {
			tree = p.Tree(object.ModeDir, tree, names...)
		}
		return tree
	})
}

func withPolicy(policy string) io.Reader {
	return built(func(p *rawgit.Pack) object.ID {
		return p.Tree(object.ModeDir, p.Tree(object.ModeFile, p.Add(object.KindBlob, []byte(policy)), "policy.yaml"), ".bailey")
	})
}

func (m team) pushes() []overLimit {
	push, zeros, some := m.overSSH("git-receive-pack", "demo"), make([]byte, 1<<16), object.EmptyTree
	header := func(count string) string {
		return string(rawgit.Push(rawgit.Branch, some, []byte("PACK\x00\x00\x00\x02"+count)))
	}
	var entry, tags, empty rawgit.Pack
	entry.Add(object.KindBlob, []byte(strings.Repeat(rand.Text(), 2000)))
	tag, kind := tags.Commit(tags.File("tagged")), object.KindCommit
	for range 40 {
		tag, kind = tags.Add(object.KindTag, fmt.Appendf(nil, "object %s\ntype %s\ntag v1\ntagger Test <test@example.com> 1 +0000\n\n", tag, kind)), object.KindTag
	}
	aliases := "rules: [{name: a, verdict: hold, paths: &many [" + strings.Repeat("x, ", 1000) + "]}"
	for i := range 100 {
		aliases += fmt.Sprintf(", {name: a%d, verdict: hold, paths: *many}", i)
	}
	long := rawgit.Packet("shallow " + strings.Repeat("a", 60_000))
	return []overLimit{
		{"too many objects", push, &endless{start: header("\x7f\x00\x00\x00"), piece: "x"}, "objects, past the limit of 5000000", 0},
		{"an endless pack", push, &endless{start: header("\x00\x40\x00\x00"), piece: string(entry.Bytes()[12 : len(entry.Bytes())-20])}, "past the limit of 8.0 MiB", 8 * mib},
		{"a huge blob", push, built(func(p *rawgit.Pack) object.ID {
			p.Entry(byte(object.KindBlob), 3<<30, nil, nil)
			return some
		}), "past the limit of 2.0 GiB", 0},
		{"a huge tree", push, built(func(p *rawgit.Pack) object.ID {
			p.Entry(byte(object.KindTree), 33*mib, nil, nil)
			return some
		}), "past the limit of 32 MiB", 0},
		{"a huge delta", push, built(func(p *rawgit.Pack) object.ID {
			p.Repeat(zeros, 1<<14)
			return some
		}), "past the limit of 512 MiB", 0},
		{"many large deltas", push, built(func(p *rawgit.Pack) object.ID {
			p.Repeat(zeros, 6000)
			p.Repeat(zeros, 6001)
			return some
		}), "the pack expands past the limit", 0},
		{"a large file in a small delta", push, built(func(p *rawgit.Pack) object.ID {
			p.Add(object.KindBlob, zeros)
			p.Repeat(zeros, 1500)
			return p.Tree(object.ModeFile, object.Sum(object.KindBlob, make([]byte, 1500*len(zeros))), "file")
		}), "file-size", 0},
		{"a long chain of deltas", push, built(func(p *rawgit.Pack) object.ID { return p.Tree(object.ModeFile, p.Chain(10_100), "file") }), "past the limit of 10000", 0},
		{"billions of paths", push, nested(32, "a", "b"), "past the limit of 1000000 paths", 0},
		{"deep folders", push, nested(300, "a"), "256 nested folders", 0},
		{"a long path", push, nested(30, strings.Repeat("a", 200)), "past the limit of 4096 bytes", 0},
		{"tags of tags", push, bytes.NewReader(rawgit.Push("refs/tags/v1", tag, tags.Bytes())), "nested more than 32 deep", 0},
		{"a long ref", push, bytes.NewReader(rawgit.Push(rawgit.Branch+strings.Repeat("a", 300), some, empty.Bytes())), "limit of 250 bytes", 0},
		{"too many refs", push, strings.NewReader(strings.Repeat(rawgit.Command(rawgit.Branch, some, ""), 100_001) + "0000"), "limit of 100000 refs", 16 * mib},
		{"endless commands", push, &endless{piece: long}, "past the limit of 64 MiB", 64 * mib},
		{"endless push options", push, &endless{start: rawgit.Command(rawgit.Branch, some, "push-options") + "0000", piece: "0005x"}, "1048576 lines", 16 * mib},
		{"a policy of aliases", push, withPolicy(aliases + "]"), "10000 values", 0},
		{"a deep policy", push, withPolicy("protected: " + strings.Repeat("[", 100_000)), "nested more than 16 deep", 0},
		{"a long policy", push, withPolicy(strings.Repeat("# a\n", 1<<20)), "limit of 256 KiB", 0},
	}
}

// zipped is a gzip member of a MiB, which may follow itself.
func zipped(piece string) string {
	var out strings.Builder
	z := gzip.NewWriter(&out)
	must(io.WriteString(z, strings.Repeat(piece, mib/len(piece))))
	z.Close()
	return out.String()
}

func (m team) requests() []overLimit {
	const json, gzipped = "Content-Type: application/json", "Content-Encoding: gzip"
	text := func() io.Reader { return &endless{start: `{"a": "`, piece: "x"} }
	words := strings.Repeat("word ", 20_000)
	bomb := func() io.Reader {
		return strings.NewReader(strings.Repeat(zipped(rawgit.Packet("shallow "+words[:60_000])), 1000))
	}
	return []overLimit{
		{"an endless fetch", m.overSSH("git-upload-pack", "demo"), &endless{piece: "0005x"}, "1048576 lines", 16 * mib},
		{"an endless value", m.overSSH("memory", "add", "demo", "-"), text(), "larger than 1.0 MiB", mib},
		{"an endless import", m.overSSH("memory", "import", "demo"), text(), "larger than 64 MiB", 64 * mib},
		{"an endless MCP line", m.overSSH("mcp"), text(), "at most 4 MiB", 4 * mib},
		{"a long episode", m.overSSH("memory", "add", "demo", words), nil, "the limit is 65536", 0},
		{"a long query", m.overSSH("memory", "recall", "demo", words), nil, "limit of 64 KiB", 0},
		{"a long search", m.overSSH("search", "demo", words), nil, "limit of 64 KiB", 0},
		{"a long task", m.overSSH("task", "open", "demo", "Title", "--body", words), nil, "limit of 64 KiB", 0},
		{"a long command", m.overSSH("run", "start", "demo", "work", "--", "echo", words), nil, "limit of 64 KiB", 0},
		{"endless headers", func(t *testing.T, input io.Reader) string {
			conn := m.open(t, "GET /")
			go func() { _, _ = io.Copy(conn, input) }()
			return answer(conn)
		}, &endless{piece: "More: headers\r\n"}, "431", 0},
		{"an endless API input", m.overHTTP("/api/v1/place/list"), text(), "larger than 2.0 MiB", 2 * mib},
		{"an endless MCP message", m.overHTTP("/mcp", json), text(), "exceeds 4194304 bytes", 4 * mib},
		{"an endless form", m.overHTTP("/-/repos", "Content-Type: application/x-www-form-urlencoded"), text(), "larger than 8 MiB", 8 * mib},
		{"an endless webhook", m.overHTTP("/api/hooks/demo/any"), text(), "limit of 48 KiB", 0},
		{"an endless LFS batch", m.overHTTP("/demo.git/info/lfs/objects/batch"), text(), "at most 1000 LFS objects", mib},
		{"a large LFS object", m.overHTTP("/demo.git/info/lfs/objects/batch"),
			strings.NewReader(fmt.Sprintf(`{"operation": "upload", "objects": [{"oid": "%064d", "size": %d}]}`, 0, mib+1)), "past the limit of 1.0 MiB", 0},
		{"a zipped fetch", m.overHTTP("/demo.git/git-upload-pack", gzipped, "Content-Type: application/x-git-upload-pack-request"), bomb(), "past the limit of 16 MiB", 16 * mib},
		{"a zipped push", m.overHTTP("/demo.git/git-receive-pack", gzipped, "Content-Type: application/x-git-receive-pack-request"), bomb(), "past the limit of 64 MiB", 64 * mib},
	}
}
