package gitwire

import (
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/fault"
	"pgregory.net/rapid"
)

func arguments(words []string) (lines []string) {
	for _, word := range words {
		lines = append(lines, "argument "+word)
	}
	return lines
}

func TestAnArchivesTextsNeverBecomeOptions(t *testing.T) {
	text := rapid.OneOf(rapid.StringMatching(`[ -~]{0,12}`), rapid.SampledFrom([]string{"--", "-9", "--list", "--add-file=x"}))
	rapid.Check(t, func(t *rapid.T) {
		prefix, paths := text.Draw(t, "prefix"), rapid.SliceOfN(text, 0, 5).Draw(t, "paths")
		options := rapid.SampledFrom([][]string{{"--prefix", prefix}, {"--prefix=" + prefix}}).Draw(t, "spelling")
		a, list, err := parseArchive(arguments(slices.Concat(options, []string{"v1", "--"}, paths)))
		if err != nil || list || a.Level != nil || a.Format != "tar" || a.Revision != "v1" || a.Prefix != prefix || !slices.Equal(a.Paths, paths) {
			t.Fatalf("got %+v, %v, %v", a, list, err)
		}
	})
}

func FuzzParseArchive(f *testing.F) {
	f.Add("--format=zip\n-9\nv1\ndocs")
	f.Fuzz(func(t *testing.T, words string) {
		a, _, err := parseArchive(arguments(strings.Split(words, "\n")))
		if err != nil && fault.KindOf(err) == fault.Internal || err == nil && strings.Contains(a.Prefix+a.Revision+strings.Join(a.Paths, ""), "\x00") {
			t.Fatalf("got %+v, %v", a, err)
		}
	})
}
