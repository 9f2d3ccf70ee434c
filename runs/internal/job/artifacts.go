package job

import (
	"encoding/json"
	"net/http"

	"github.com/bailey-forge/bailey/internal/disk"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/refs/artifact"
	"github.com/bailey-forge/bailey/runs/internal/upload"
)

// withArtifacts lets a job's sandboxes keep files, through the port of origin. Checks have no other way to the forge.
func (j *Job) withArtifacts(origin http.Handler, from artifact.Source) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut || r.URL.Path != upload.Path || from == (artifact.Source{}) {
			origin.ServeHTTP(w, r)
			return
		}
		kept, err := j.config.Repo.Jailer.AddArtifact(r.Context(), from, r.URL.Query().Get(upload.NameParam), r.ContentLength, r.Body)
		switch {
		case err == nil:
			_ = json.NewEncoder(w).Encode(upload.Kept{ID: kept.ID, Name: kept.Name, Size: kept.Size}) // the command may have been killed
		case disk.Trouble(err) || fault.KindOf(err) == fault.Internal:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}
