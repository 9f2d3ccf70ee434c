package access

import (
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	openfgav1 "github.com/openfga/api/proto/openfga/v1"
	fga "github.com/openfga/go-sdk"
	fgahttp "github.com/openfga/openfga/pkg/middleware/http"
	"github.com/openfga/openfga/pkg/server"
	fgaerrors "github.com/openfga/openfga/pkg/server/errors"
	"github.com/openfga/openfga/pkg/storage/memory"
	"google.golang.org/grpc/status"
)

// startEmbedded runs OpenFGA in this process, and returns the SDK configuration that reaches it.
func startEmbedded(ctx context.Context) (config fga.Configuration, stop func(), err error) {
	engine, err := server.NewServerWithOpts(
		server.WithDatastore(memory.New()),
		// There is one model, and the default caches are sized for many thousands.
		server.WithAuthorizationModelCacheSize(16),
		server.WithTypesystemCacheSize(16),
	)
	if err != nil {
		return fga.Configuration{}, nil, err
	}
	gateway := runtime.NewServeMux(runtime.WithErrorHandler(writeError))
	if err := openfgav1.RegisterOpenFGAServiceHandlerServer(ctx, gateway, engine); err != nil {
		engine.Close()
		return fga.Configuration{}, nil, err
	}
	return fga.Configuration{
		ApiUrl:      "http://openfga.invalid", // never resolved
		HTTPClient:  &http.Client{Transport: inProcess{gateway}},
		RetryParams: &fga.RetryParams{MaxRetry: 0, MinWaitInMs: 1}, // no network, so no passing failures
	}, engine.Close, nil
}

// writeError gives errors the form that the SDK expects of an OpenFGA server.
func writeError(ctx context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	code := fgaerrors.ConvertToEncodedErrorCode(status.Convert(err))
	fgahttp.CustomHTTPErrorHandler(ctx, w, r, fgaerrors.NewEncodedError(code, err.Error()))
}

// inProcess hands requests straight to a handler, so that there is no socket for others to reach.
type inProcess struct{ handler http.Handler }

func (t inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	recorder := httptest.NewRecorder()
	t.handler.ServeHTTP(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}
