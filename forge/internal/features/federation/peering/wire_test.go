package peering

import (
	"bufio"
	"bytes"
	"slices"
	"testing"

	"github.com/bailey-forge/bailey/memory"
	"github.com/bailey-forge/bailey/refs"
)

// FuzzOffer reads a request and follows its records, as a home does before it trusts anything.
func FuzzOffer(f *testing.F) {
	record := []byte("tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n\nRecord\n\n{\"version\":1}\n")
	f.Add([]byte("\n\n{\"version\":1,\"verb\":\"offer\"}\nPACK"), record)
	f.Add([]byte(`{"version":2}`+"\n"), []byte("tree x\n\n\n\n{}"))
	f.Fuzz(func(t *testing.T, message, record []byte) {
		var request Request
		if err := readMessage(bufio.NewReader(bytes.NewReader(message)), &request); err == nil && request.Version > protocolVersion {
			t.Fatalf("took version %d", request.Version)
		}
		records := loose{}
		id := records.add(record)
		for _, ref := range []string{placesPrefix + "x", memory.Ref} {
			sent, err := cargoOf(records, refs.Entry{Updates: []refs.Update{{Ref: ref, New: id}}})
			if err == nil && (len(sent.links) != 1 || sent.links[0] != id || slices.Contains(sent.needs, id)) {
				t.Fatalf("one record gave %+v", sent)
			}
		}
	})
}
