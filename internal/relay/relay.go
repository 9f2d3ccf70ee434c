// Package relay passes a request on, and streams its answer back even while the request is still being sent.
package relay

import (
	"log/slog"
	"net/http"
	"net/http/httputil"
)

// Silent is a logger that keeps a sandbox from writing to the server's log.
var Silent = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)

// Through serves one request with a proxy, which must have a ModifyResponse.
func Through(proxy httputil.ReverseProxy, w http.ResponseWriter, r *http.Request) {
	// Without this, the server would close the request's body as the answer begins, and the transport would then drop the answer.
	_ = http.NewResponseController(w).EnableFullDuplex()
	closeAfterwards := func() {
		if r.ContentLength != 0 { // in full duplex, nothing clears away a body that is left unread
			w.Header().Set("Connection", "close")
		}
	}
	// Only the final answer says that the connection closes, since Node would close it after a "100 Continue" that said so.
	modify, fail := proxy.ModifyResponse, proxy.ErrorHandler
	proxy.ModifyResponse = func(answer *http.Response) error {
		closeAfterwards()
		return modify(answer)
	}
	proxy.ErrorHandler = func(w http.ResponseWriter, r *http.Request, err error) {
		if closeAfterwards(); fail != nil {
			fail(w, r, err)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}
	proxy.FlushInterval, proxy.ErrorLog = -1, Silent
	proxy.ServeHTTP(w, r)
}
