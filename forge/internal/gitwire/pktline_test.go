package gitwire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/proof"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { proof.Main(m) }

func section(lines ...string) string {
	var out strings.Builder
	w := newWriter(&out)
	for _, line := range lines {
		w.line(line)
	}
	_ = w.flush()
	return out.String()
}

func read(input string) ([]string, string, error) {
	lines, packets, err := readSection(bufio.NewReader(iotest.HalfReader(strings.NewReader(input))))
	return lines, strings.Join(packets, ""), err
}

func TestSectionsComeBackWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.Just(strings.Repeat("0", maxPacket-lengthSize-1)))).Draw(t, "lines")
		sent := section(want...)
		if lines, raw, err := read(sent + "PACK"); err != nil || raw != sent || !slices.Equal(lines, want) {
			t.Fatalf("read %q, %v", lines, err)
		}
		if _, _, err := read(sent[:rapid.IntRange(1, len(sent)-1).Draw(t, "cut")]); fault.KindOf(err) != fault.Invalid {
			t.Fatalf("a cut section gave %v", err)
		}
	})
}

func TestBadSections(t *testing.T) {
	for _, input := range []string{"0002", "0003", "fff1", "-001", "+005x", "0x05x", " 005x"} {
		if _, _, err := read(input + flushPacket); err == nil || !strings.Contains(err.Error(), "bad length") {
			t.Errorf("%q gave %v", input, err)
		}
	}
	for _, size := range []int{1, maxPacket - lengthSize} {
		if _, _, err := readSection(bufio.NewReader(&endless{text: packet(strings.Repeat("x", size))})); fault.KindOf(err) != fault.Limit {
			t.Errorf("endless packets of %d bytes gave %v", size, err)
		}
	}
}

type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestGitsOwnAdvertisementIsDroppedHoweverItArrives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		answer := section("NAK") + "PACK"
		stream := []byte(section(rapid.SliceOf(rapid.SampledFrom([]string{"", "0000", "a ref"})).Draw(t, "refs")...) + answer)
		var out bytes.Buffer
		w := &afterAdvertisement{out: &out}
		for chunk := range slices.Chunk(stream, rapid.IntRange(1, 40).Draw(t, "chunk")) {
			if n, err := w.Write(chunk); n != len(chunk) || err != nil {
				t.Fatalf("wrote %d of %d: %v", n, len(chunk), err)
			}
		}
		if out.String() != answer {
			t.Fatalf("passed on %q", &out)
		}
	})
}

func TestVersion(t *testing.T) {
	for said, want := range map[string]int{"": 0, "version=1": 0, "version=2": 2, "x=y:version=2": 2, "version=22": 0} {
		if got := Version(said); got != want {
			t.Errorf("%q is version %d", said, got)
		}
	}
}

func FuzzSection(f *testing.F) {
	f.Add("0014command=ls-refs\n000100040009peel\n0000rest")
	f.Fuzz(func(t *testing.T, input string) {
		lines, raw, err := read(input)
		if err != nil {
			if fault.KindOf(err) == fault.Internal && !errors.Is(err, io.EOF) {
				t.Fatal(err)
			}
			return
		}
		if again, _, _ := read(raw); !strings.HasPrefix(input, raw) || !strings.HasSuffix(raw, flushPacket) || !slices.Equal(again, lines) {
			t.Fatalf("read %q from %q", lines, raw)
		}
	})
}

func FuzzOnlyTheFirstSectionIsDropped(f *testing.F) {
	f.Add("0008ref\n0000" + "0008NAK\n0000PACK")
	f.Fuzz(func(t *testing.T, stream string) {
		var out strings.Builder
		_, writeErr := io.Copy(&afterAdvertisement{out: &out}, iotest.HalfReader(strings.NewReader(stream)))
		if _, first, err := read(stream); err == nil && (writeErr != nil || first+out.String() != stream) {
			t.Errorf("passed on %q: %v", &out, writeErr)
		}
	})
}

func TestARequestTakesLittleMoreMemoryThanItsSize(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := readSection(bufio.NewReader(&endless{text: packet(strings.Repeat("x", 60_000))}))
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; fault.KindOf(err) != fault.Limit || took > maxRequest*3/2 {
		t.Errorf("it allocated %d MiB before %v", took>>20, err)
	}
}
