package inside

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/sandbox"
)

func TestNoImportDelaysInit(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".").Output()
	if deps := strings.Fields(string(output)); err != nil || slices.Contains(deps, "strings") || slices.Contains(deps, "sort") || strings.Count(string(output), ".com/") != 1 {
		t.Errorf("%v: %s", err, output)
	}
}

func TestTheSocketIsTheSandboxes(t *testing.T) {
	if SocketPath != sandbox.SocketPath {
		t.Errorf("the sandbox has it at %s", sandbox.SocketPath)
	}
}

func FuzzAFrameIsSentAsItWasReceived(f *testing.F) {
	f.Add([]byte{byte(Word), 0, 0, 2, 'h', 'i'})
	f.Add([]byte{byte(Exit), 0, 0, 0})
	f.Add([]byte{byte(Stdout), 255, 255, 255})
	f.Fuzz(func(t *testing.T, data []byte) {
		kind, payload, err := (&Conn{Stream: bytes.NewBuffer(data)}).Receive()
		var again bytes.Buffer
		if err == nil && ((&Conn{Stream: &again}).Send(kind, payload) != nil || !bytes.HasPrefix(data, again.Bytes()) || (kind == Exit && len(payload) != 1)) {
			t.Errorf("%q came back as %q", data, again.Bytes())
		}
	})
}
