package mirrors

import (
	"bytes"
	"io"
	"strings"

	"github.com/bailey-forge/bailey/internal/text"
)

// hostProgress keeps another host's words from steering the terminal, except to redraw a line.
type hostProgress struct{ to io.Writer }

func (p hostProgress) Write(said []byte) (int, error) {
	var safe []string
	for part := range bytes.SplitSeq(said, []byte("\r")) {
		safe = append(safe, text.Block(string(part)))
	}
	_, err := io.WriteString(p.to, strings.Join(safe, "\r"))
	return len(said), err
}
