package output

import "strings"

// WriterFunc is a function that serves as an [io.Writer].
type WriterFunc func([]byte) (int, error)

func (f WriterFunc) Write(p []byte) (int, error) { return f(p) }

// Cut shortens a text to limit bytes, and shows that it did.
func Cut(s string, limit int) string {
	if len(s) > limit {
		s = s[:limit-len("...")] + "..."
	}
	return strings.ToValidUTF8(s, "")
}
