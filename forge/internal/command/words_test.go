package command

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestSplitExpandsNothing(t *testing.T) {
	got, err := Split("a '' #b $HOME \"c \\\" d\" * \xff")
	if want := []string{"a", "", "#b", "$HOME", `c " d`, "*", "\xff"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Split("it's"); fault.KindOf(err) != fault.Usage {
		t.Errorf("an open quote: got %v", err)
	}
}

func TestQuoteRoundTrips(t *testing.T) {
	awkward := rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("'\"\\ \n\t#$~\xff")))
	word := rapid.Map(rapid.SliceOf(awkward), func(b []byte) string { return string(b) })
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(word).Draw(t, "words")
		if got, err := Split(Quote(words)); err != nil || !slices.Equal(got, words) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(`a 'b c' "d\"" \e ''`)
	f.Fuzz(func(t *testing.T, line string) {
		words, _ := Split(line)
		words = append(words, line)
		if got, err := Split(Quote(words)); err != nil || !slices.Equal(got, words) {
			t.Fatalf("%q came back as %q, %v", words, got, err)
		}
	})
}

func TestParseDuration(t *testing.T) {
	for written, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "2H\r\n": 2 * time.Hour, "1w": 7 * day, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour,
		"": 0, "7": 0, "0d": 0, "-1h": 0, "1d-1h": 0, "d": 0, "1y": 0, "99999w": 0, "15000w15000d": 0,
	} {
		if got, err := ParseDuration(written); time.Duration(got) != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", written, got, err)
		}
	}
}

func FuzzDuration(f *testing.F) {
	f.Add("1w2d3h4m5.5s")
	f.Fuzz(func(t *testing.T, written string) {
		d, _ := ParseDuration(written)
		var back Duration
		if err := back.UnmarshalText([]byte(d.String())); err != nil || back != d || d < 0 {
			t.Fatalf("%q is %d, and came back as %d, %v", written, d, back, err)
		}
	})
}
