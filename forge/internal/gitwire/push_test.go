package gitwire

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"pgregory.net/rapid"
)

func commands(capabilities string, updates ...refs.Update) string {
	lines := []string{"shallow " + object.EmptyTree.String()}
	for _, u := range updates {
		lines = append(lines, fmt.Sprintf("%s %s %s", u.Old, u.New, u.Ref))
	}
	lines[1] += "\x00 " + capabilities
	return section(lines...)
}

func TestPushRequestsComeBackWhole(t *testing.T) {
	ids := rapid.SampledFrom([]object.ID{{}, object.EmptyTree})
	update := rapid.Custom(func(t *rapid.T) refs.Update {
		return refs.Update{Ref: rapid.StringMatching(`[a-zé/ ]*`).Draw(t, "ref"), Old: ids.Draw(t, "old"), New: ids.Draw(t, "new")}
	})
	rapid.Check(t, func(t *rapid.T) {
		updates, options := rapid.SliceOfN(update, 1, 5).Draw(t, "updates"), rapid.SliceOf(rapid.String()).Draw(t, "options")
		p, err := ReadPush(strings.NewReader(commands("push-options quiet", updates...)+section(options...)+"PACK"), io.Discard, io.Discard)
		if err != nil || !slices.Equal(p.Updates, updates) || !slices.Equal(p.Options, options) || !p.Quiet() {
			t.Fatalf("read %+v, %v", p, err)
		}
		if hasPack := slices.ContainsFunc(updates, func(u refs.Update) bool { return !u.New.IsZero() }); hasPack != (p.Pack != nil) {
			t.Fatalf("a pack is expected: %v", p.Pack != nil)
		} else if hasPack {
			if rest, _ := io.ReadAll(p.Pack); string(rest) != "PACK" {
				t.Fatalf("the pack is %q", rest)
			}
		}
	})
}

func TestBadPushRequests(t *testing.T) {
	one := refs.Update{Ref: "refs/heads/a", New: object.EmptyTree}
	for cause, request := range map[string]string{
		"not OLD NEW REF": section("push-cert\x00report-status"),
		"by SHA-1":        section(strings.Repeat(strings.Repeat("1", 64)+" ", 2) + "refs/heads/a"),
		"cut short":       commands("push-options", one),
		"100000 refs":     commands("", slices.Repeat([]refs.Update{one}, maxUpdates+1)...),
	} {
		if p, err := ReadPush(strings.NewReader(request), io.Discard, io.Discard); p != nil || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestTheAnswerFitsWhatTheClientAskedFor(t *testing.T) {
	long := strings.Repeat("x", maxPacket)
	report := section("unpack ok", "ng refs/heads/a held")
	for capabilities, want := range map[string]struct{ out, stderr string }{
		"":              {"", long},
		"report-status": {report, long},
		"report-status side-band-64k": {
			out: packet(dataBand) + packet(messageBand+long[5:]) + packet(messageBand+long[:5]) + packet(dataBand+report) + flushPacket,
		},
	} {
		var out, stderr strings.Builder
		p, _ := ReadPush(strings.NewReader(commands(capabilities, refs.Update{Ref: "refs/heads/a"})), &out, &stderr)
		p.KeepAlive()
		if err := p.Finish(Answer{Message: long, Refusal: "held"}); err != nil || out.String() != want.out || stderr.String() != want.stderr {
			t.Errorf("with %q: %.80q and %.80q, %v", capabilities, out.String(), stderr.String(), err)
		}
	}
}

func FuzzPush(f *testing.F) {
	f.Add(commands("report-status push-options", refs.Update{Ref: "refs/heads/a", New: object.EmptyTree}) + section("title=x"))
	f.Add(flushPacket)
	f.Fuzz(func(t *testing.T, request string) {
		var out strings.Builder
		p, err := ReadPush(strings.NewReader(request), &out, io.Discard)
		if err != nil && fault.KindOf(err) == fault.Internal {
			t.Fatal(err)
		}
		if p == nil {
			return
		}
		_ = p.Finish(Answer{Refusal: "refused"})
		if _, raw, _ := read(out.String()); raw != out.String() || len(p.Updates) == 0 {
			t.Fatalf("the answer to %v is no section: %q", p.Updates, &out)
		}
	})
}
