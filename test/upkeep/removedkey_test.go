package upkeep

import (
	"net/http"
	"testing"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestRemovingAKeyEndsWhatWasMadeWithIt(t *testing.T) {
	t.Parallel()
	f := rig.Start(t)
	dev, laptop := f.Human("dev"), f.Stranger("laptop")
	stolen := rig.JSON[[]api.Key](dev, "key", "list", "dev")[0].Fingerprint
	dev.Run("key", "add", "dev", "--key", laptop.PublicKey()).OK()
	other := rig.JSON[api.NewToken](laptop, "token", "create", "other")
	dev.Run("token", "create", "own").OK()
	dev.Run("token", "create", "agent's", "--as", dev.Agent("agent-1").Name).OK()
	dev.Run("login").OK()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, dev.Run("login").OK(), nil)
	must(t, err)
	request.Close = true
	signedIn, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	must(t, signedIn.Body.Close())
	live := func() (all []api.Token) {
		for _, flags := range [][]string{{"--kind", "api"}, {"--kind", "link"}, {"--kind", "session"}, {"--actor", "agent-1"}} {
			all = append(all, rig.JSON[[]api.Token](laptop, append([]string{"token", "list"}, flags...)...)...)
		}
		return all
	}
	before := live()
	laptop.Run("key", "remove", "dev", stolen).OK()
	if after := live(); len(before) != 5 || len(after) != 1 || after[0].ID != other.ID {
		t.Errorf("of %v there remain %v", before, after)
	}
}
