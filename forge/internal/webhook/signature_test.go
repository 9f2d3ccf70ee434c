package webhook

import (
	"net/http"
	"testing"
	"time"
)

func FuzzASignatureFitsOnlyItsOwnMessage(f *testing.F) {
	const secret, id, timestamp, body = secretPrefix + "c2VjcmV0", "first", "1000", "1000.body"
	f.Add(id, timestamp, body, "v1,other")
	f.Add(id+".1000", timestamp, "body", "")
	f.Add(id, "1000.1000", "body", "")
	f.Fuzz(func(t *testing.T, sentID, sentTime, sentBody, others string) {
		header := http.Header{idHeader: {sentID}, timeHeader: {sentTime}, signatureHeader: {others + " " + signature(secret, id, timestamp, []byte(body))}}
		_, err := Verify(header, secret, time.Unix(1000, 0), []byte(sentBody))
		if same := sentID == id && sentTime == timestamp && sentBody == body; (err == nil) != same {
			t.Errorf("got %v", err)
		}
	})
}
