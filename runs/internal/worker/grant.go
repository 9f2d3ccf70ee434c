package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"sync"

	"github.com/bailey-forge/bailey/internal/failpoint"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/runs/internal/output"
	"github.com/bailey-forge/bailey/runs/internal/sweep"
	"github.com/bailey-forge/bailey/sandbox"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// The ports on which the forge serves the proxies of a job's grants. A sandbox reaches only its own, at [egress.Port].
const (
	SetupProxyPort   = 2
	CommandProxyPort = 3
)

const (
	authoritiesFile = "authorities.pem"
	authoritiesPath = "/etc/bailey-authorities.pem"
)

// A Grant is what the set-up hook, or the job's commands, get and no other sandbox does. The worker's own git steps get none.
type Grant struct {
	Key       string   // changes with its secrets, and no workspace outlasts that
	Env       []string // the values of secrets, or their placeholders
	Values    []string // those among Env that are no placeholders
	Authority []byte   // to trust beside the usual ones, in PEM
	Proxy     uint16   // or zero, for the one that every sandbox has
}

// usualAuthorities are this machine's, from where Debian, Fedora and Alpine keep them.
var usualAuthorities = sync.OnceValue(func() []byte {
	for _, path := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"} {
		if bundle, err := os.ReadFile(path); err == nil {
			return bundle
		}
	}
	return nil
})

// grant adds a Grant to a sandbox on a folder.
func (w *workspace) grant(spec *sandbox.Spec, f *folder, g Grant) error {
	if g.Proxy != 0 {
		spec.Ports[egress.Port] = w.relay(g.Proxy)
	}
	if spec.Env = slices.Concat(spec.Env, g.Env); g.Authority == nil {
		return nil
	}
	spec.Env = append(spec.Env, egress.TrustEnv(authoritiesPath)...)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Host: f.path(authoritiesFile), Inside: authoritiesPath})
	if err := failpoint.WriteFile(f.path(authoritiesFile), slices.Concat(g.Authority, usualAuthorities())); err != nil {
		return err
	}
	return os.Chmod(f.path(authoritiesFile), 0o644)
}

// sweepSetup refuses a result of the set-up hook that holds one of its secrets, since work with other secrets or none gets a copy.
func (w *workspace) sweepSetup(ctx context.Context, f *folder) error {
	hook := w.job.Setup
	if len(hook.Grant.Values) == 0 {
		return nil
	}
	input, err := json.Marshal(hook.Grant.Values)
	if err != nil {
		return err
	}
	var said bytes.Buffer
	spec := w.spec(f, []string{sandbox.BinaryPath, sweep.Command}, &said)
	spec.Stdin, spec.Limits.Time, spec.Limits.Output = bytes.NewReader(input), maxSetupTime, 16*maxComplaint
	result, err := w.execute(ctx, spec, nil)
	if err != nil || result.ExitCode == 0 {
		return err
	}
	return fault.New(fault.Denied, "what %s has made cannot be cached: %s", hook.Name, cmp.Or(result.Message, output.Cut(said.String(), maxComplaint))).
		Hint("have the hook remove that before it ends; or set the secret with --host, which keeps the value outside the sandbox")
}
