package http

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	openfgav1 "github.com/openfga/api/proto/openfga/v1"
	"github.com/openfga/openfga/pkg/server"
	fgaerrors "github.com/openfga/openfga/pkg/server/errors"
	"github.com/openfga/openfga/pkg/storage/memory"
	"google.golang.org/grpc/status"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

const sharedKey = "shared-key"

// An openFGA starts an empty server that wants sharedKey.
type openFGA func(address string) (stop func())

// openFGAEngine serves OpenFGA's engine from this process, since its program takes minutes to compile.
func openFGAEngine(t *testing.T) openFGA {
	return func(address string) func() {
		engine := must(server.NewServerWithOpts(server.WithDatastore(memory.New())))
		gateway := runtime.NewServeMux(runtime.WithErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
			encoded := fgaerrors.NewEncodedError(fgaerrors.ConvertToEncodedErrorCode(status.Convert(err)), err.Error())
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(encoded.HTTPStatus())
			_ = json.NewEncoder(w).Encode(encoded.ActualError)
		}))
		if err := openfgav1.RegisterOpenFGAServiceHandlerServer(t.Context(), gateway, engine); err != nil {
			t.Fatal(err)
		}
		outside := &httptest.Server{Listener: must(net.Listen("tcp", address)), Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+sharedKey {
				http.Error(w, `{"code": "unauthenticated"}`, http.StatusUnauthorized)
				return
			}
			gateway.ServeHTTP(w, r)
		})}}
		outside.Start()
		return sync.OnceFunc(func() {
			outside.Close()
			engine.Close()
		})
	}
}

// openFGAProgram builds `openfga` at the version in go.mod. It needs modules that Bailey does not, and those go into a copy.
func openFGAProgram(t *testing.T) openFGA {
	dir := t.TempDir()
	program := filepath.Join(dir, "openfga")
	rig.Run(t, exec.Command("cp", "../../go.mod", "../../go.sum", dir)).OK()
	rig.Run(t, exec.Command("go", "build", "-mod=mod", "-modfile", filepath.Join(dir, "go.mod"), "-ldflags=-s -w", "-o", program, "github.com/openfga/openfga/cmd/openfga")).OK()
	return func(address string) func() {
		cmd := exec.Command(program, "run", "--http-addr", address, "--grpc-addr", "127.0.0.1:0", "--authn-method", "preshared", "--authn-preshared-keys", sharedKey,
			"--playground-enabled=false", "--metrics-enabled=false", "--trace-enabled=false", "--log-level", "warn")
		cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + dir}, t.Output()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		stop := sync.OnceFunc(func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait()
		})
		t.Cleanup(stop)
		rig.Eventually(t, "OpenFGA starts", func() bool {
			response, err := http.Get("http://" + address + "/healthz")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
		return stop
	}
}

func TestAnOutsideOpenFGA(t *testing.T) {
	t.Parallel()
	start := proof.Pick(openFGAEngine, openFGAProgram)(t)
	address := rig.Reserve(t)
	stop := start(address)
	defer func() { stop() }()

	f := rig.Start(t, "--openfga", "http://"+address, "--openfga-token", sharedKey)
	serve := func(token string) rig.Result {
		return rig.Run(t, f.Admin.Command(f.Dir, rig.Binary(t), "serve", "--data", t.TempDir(), "--ssh", "127.0.0.1:0", "--http", "127.0.0.1:0",
			"--openfga", "http://"+address, "--openfga-token", token))
	}
	serve("").Refused("--openfga-token")
	serve("another-key").Refused("--openfga-token")
	f.Stop()
	f.Start()
	stores := send(t, http.DefaultClient, http.MethodGet, "http://"+address+"/stores", "", "Authorization", "Bearer "+sharedKey).expect(http.StatusOK).text
	if strings.Count(stores, `"bailey"`) != 1 {
		t.Errorf("two starts made the stores %s", stores)
	}
	reviewer := f.Human("reviewer")
	clone := f.Seed("demo", rig.Files{"README.md": "A demo.\n"})
	reviewer.Run("repo", "show", "demo").Refused("no repository is named")
	run := rig.JSON[api.Run](f.Admin, "run", "start", "demo", "waits", "--", "bailey", "wait", "go")
	rig.Eventually(t, "the run sleeps", func() bool { return rig.JSON[api.Run](f.Admin, "run", "show", "demo", run.ID).State == "sleeping" })

	// With the server gone, even what it has allowed before is refused.
	stop()
	f.Admin.Run("repo", "create", "other").Refused("OpenFGA server gives no answer")
	clone.Git("push", "origin", "HEAD:change").Refused("OpenFGA server gives no answer")
	serve(sharedKey).Refused("connection refused")

	// It comes back without the model.
	stop = start(address)
	clone.Git("push", "origin", "HEAD:change").OK()
	reviewer.Run("repo", "show", "demo").Refused("no repository is named")
	f.Admin.Run("run", "send", "demo", run.ID, "go").OK()
	f.Admin.Run("run", "wait", "demo", run.ID).OK()
}
