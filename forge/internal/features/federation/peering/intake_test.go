package peering

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPeersLargeRequestsAreHeldOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var intake Intake
		filler := strings.Repeat("x", 2*largeRequest)
		large, small := `{"version":1,"repo":"`+filler+`"}`+"\n", `{"version":1}`+"\n"+filler
		read := func(peer, sent string, want bool) (done func()) {
			t.Helper()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, pack, done, err := intake.Read(ctx, peer, strings.NewReader(sent))
			if err == nil {
				_, err = io.Copy(io.Discard, pack)
			}
			if (err == nil) != want {
				t.Fatalf("a request of %s: got %v, want it read: %v", peer, err, want)
			}
			return done
		}
		answered := read("b", large, true)
		read("b", large, false)()
		read("b", small, true)()
		read("c", large, true)()
		answered()
		read("b", large, true)()
	})
}
