package environments

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestEachRepositoryProvesItsOwnAccessToACachedImage(t *testing.T) {
	t.Parallel()
	r, password := registry.Start(t), rand.Text()
	name, manifest := r.Push("team/dev:1", versioned("1"))
	r.Intercept(registry.Private("ada:" + password))
	f := rig.Start(t, loopback)
	setLogin := func(repo, login string) {
		f.Admin.Run("secret", "set", repo, "REGISTRY", "--value", login, "--for", "images", "--host", r.Host).OK()
	}
	ours := newProject(t, f, "ours", policyOf("", "{image: %q}", name))
	ours.run("exit 0", "failed", "denied access", "--for images")
	setLogin("ours", "ada:"+password)
	ours.run(printVersion+`; test -z "$REGISTRY"`, "succeeded", "version 1")

	// A digest is no proof, and nor is a copy of the manifest at another registry.
	theirs := newProject(t, f, "theirs", policyOf("", "{image: %q}", r.Host+"/team/dev@"+manifest.Digest.String()))
	theirs.run(printVersion, "failed", "denied access")
	wrong := rand.Text()
	setLogin("theirs", "ada:"+wrong)
	refused := theirs.run(printVersion, "failed", "denied access")
	copier := registry.Start(t)
	copied, _ := copier.Push("team/dev:1", versioned("1"))
	copier.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Header.Get("Authorization") != "" {
			t.Error("another registry was sent the login")
		}
		lacks := strings.HasSuffix(request.URL.Path, registry.Digest(versioned("1").Layers[0]))
		if lacks {
			w.WriteHeader(http.StatusNotFound)
		}
		return lacks
	})
	theirs.push(rig.Files{".bailey/policy.yaml": policyOf("", "{image: %q}", copied)})
	theirs.run(printVersion, "failed", "lacks a part of it")

	f.Admin.Run("secret", "remove", "ours", "REGISTRY").OK()
	ours.run(printVersion, "failed", "denied access")
	if said := refused.Reason + f.Log(); strings.Contains(said, wrong) || strings.Contains(said, password) {
		t.Errorf("a password is in:\n%s", said)
	}
}
