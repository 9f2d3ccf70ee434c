package gateway

import (
	"io"
	"strings"

	"github.com/bailey-forge/bailey/internal/scrub"
)

const hidden = "[key hidden]"

func newScrubber(to io.Writer, key string) *scrub.Writer {
	return &scrub.Writer{To: to, Set: scrub.New(key), Mask: hidden}
}

// scrubbed is for errors and headers, which quote parts of a key too. No model wrote them, so a
// match by chance does no harm.
func scrubbed(text, key string) string {
	var out strings.Builder
	text, size := scrub.New(key).Replace(text, hidden), scrub.MinLength // a shorter key is a stand-in, as for a local server
	parts := map[string]bool{}
	for i := 0; i+size <= len(key); i++ {
		parts[strings.ToLower(key[i:i+size])] = true
	}
	end := -1 // of the parts found so far
	for i := range len(text) {
		if i+size <= len(text) && parts[strings.ToLower(text[i:i+size])] {
			if i > end {
				out.WriteString(hidden)
			}
			end = i + size
		}
		if i >= end {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}
