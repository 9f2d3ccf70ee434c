package webhook

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Check cannot know where a name will lead, so sending must refuse by itself.
func TestAPrivateAddressIsRefusedAsItIsDialled(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the message was sent") }))
	defer receiver.Close()
	if err := (Target{URL: receiver.URL, Secret: NewSecret()}).Send(t.Context(), "id", nil); !errors.Is(err, errPrivate) {
		t.Errorf("got %v", err)
	}
}
