package egress

import (
	"bytes"
	"crypto/rand"
	"io"
	"net"
	"slices"
	"testing"
	"time"
)

func TestABatchedConnectionSendsAllBeforeItCloses(t *testing.T) {
	ours, theirs := net.Pipe()
	sent := make([]byte, 3*maxBatch+1)
	rand.Read(sent)
	conn := newBatched(ours)
	go func() {
		for record := range slices.Chunk(sent, 16<<10) {
			_, _ = conn.Write(record) // the reader sees what is missing
		}
		_ = conn.SetWriteDeadline(time.Now())
		conn.Close()
	}()
	if got, err := io.ReadAll(theirs); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d bytes of %d: %v", len(got), len(sent), err)
	}
	if _, err := conn.Write(sent); err == nil {
		t.Error("it takes a write after its end")
	}
}

func TestABatchIsSentThoughNothingFollows(t *testing.T) {
	ours, theirs := net.Pipe()
	conn := newBatched(ours)
	defer conn.Close()
	for _, records := range []int{1, 2, maxBatch / fullRecord, maxBatch/fullRecord + 1} {
		go func() {
			for range records {
				_, _ = conn.Write(make([]byte, fullRecord)) // the reader sees what is missing
			}
		}()
		if n, err := io.ReadFull(theirs, make([]byte, records*fullRecord)); err != nil {
			t.Fatalf("%d bytes of %d records arrived: %v", n, records, err)
		}
	}
}
