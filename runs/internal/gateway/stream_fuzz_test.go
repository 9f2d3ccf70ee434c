package gateway

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func FuzzAStreamLosesOnlyTheKeyAndTheUsageChunk(f *testing.F) {
	f.Add([]byte("data: {\"choices\":[{}]}\n\ndata: {\"choices\":[],\"usage\":{}}\n\ndata: [DONE]\n\n"), uint8(3))
	f.Add([]byte(`data: "sk-real\/0123456789%2babcdefghij `+realKey+` \u00`), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		relay := func(size int) string {
			var out strings.Builder
			scrubber := newScrubber(&out, realKey)
			dropper := &usageDropper{to: scrubber}
			for piece := range slices.Chunk(stream, size) {
				_, _ = dropper.Write(piece)
			}
			dropper.Close()
			scrubber.Close()
			return out.String()
		}
		got := relay(1 + int(size))
		if whole := relay(1 + len(stream)); strings.Contains(got, realKey) || len(stream) <= maxLastChunk && got != whole {
			t.Fatalf("it became %q, and in one piece %q", got, whole)
		}
		for line := range bytes.Lines(stream) {
			mayBeUsage := json.Valid(bytes.TrimPrefix(line, []byte("data:"))) && bytes.Contains(line, []byte("["))
			if !mayBeUsage && !strings.Contains(got, hidden) && !strings.Contains(got, string(line)) {
				t.Fatalf("%q is missing from %q", line, got)
			}
		}
	})
}
