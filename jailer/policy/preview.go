package policy

import (
	"errors"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/internal/yamlfile"
)

const defaultPreviewTimeout = 5 * time.Minute

// Preview is how a Place's app is started. The zero Preview is none.
type Preview struct {
	Run     string // a shell line
	Port    uint16
	Timeout time.Duration // for listening on that port
}

func readPreview(r *yamlfile.Reader, v yamlfile.Value) Preview {
	preview := Preview{Timeout: defaultPreviewTimeout}
	seen := r.Mapping(v, yamlfile.Fields{
		"run":     yamlfile.Into(r, &preview.Run, yamlfile.AsTyped),
		"port":    yamlfile.Into(r, &preview.Port, parsePreviewPort),
		"timeout": yamlfile.Into(r, &preview.Timeout, parseTimeout),
	})
	r.Require(v, seen, "run", "port")
	return preview
}

func parsePreviewPort(s string) (uint16, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port < 1024 {
		return 0, errors.New("must be a whole number from 1024 to 65535, since the app is not root")
	}
	return uint16(port), nil
}
