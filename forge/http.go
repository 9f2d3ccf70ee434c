package forge

import (
	"io"
	"net/http"
)

func (f *Forge) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	if f.config.Pages != nil {
		mux.Handle("/", f.config.Pages(f))
	}
	return mux
}
