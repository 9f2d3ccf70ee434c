package peering

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/internal/proof"
)

// padded is a request of so many bytes, with its newline.
func padded(size int) io.Reader {
	const request = `{"version":1,"verb":"pull"}` + "\n"
	spaces := strings.Repeat(" ", 1<<20)
	var parts []io.Reader
	for size -= len(request); size > 0; size -= len(spaces) {
		parts = append(parts, strings.NewReader(spaces[:min(size, len(spaces))]))
	}
	return io.MultiReader(append(parts, strings.NewReader(request))...)
}

func TestAPeerHearsThatItsMessageIsTooLongAndMaySendAnother(t *testing.T) {
	const limit = 128 << 20
	var intake Intake
	_, _, done, err := intake.Read(t.Context(), "b", padded(limit+1))
	done()
	var sent bytes.Buffer
	var answer reply
	if Conclude(&sent, err) != nil || readMessage(bufio.NewReader(&sent), &answer) != nil || !strings.Contains(answer.Error, "limit of 128 MiB\nhint: ") {
		t.Errorf("the peer hears %q of %v", answer.Error, err)
	}
	request, _, done, err := intake.Read(t.Context(), "b", padded(proof.Pick(2*largeRequest, limit)))
	if done(); err != nil || request.Verb != verbPull {
		t.Errorf("its next request is %+v: %v", request, err)
	}
}
