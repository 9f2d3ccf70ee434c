package forge

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/bailey-forge/bailey/forge/internal/features"
	"github.com/bailey-forge/bailey/forge/internal/sso"
	"github.com/bailey-forge/bailey/forge/session"
	"github.com/bailey-forge/bailey/jailer"
	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/lfs"
	"github.com/bailey-forge/bailey/runs/cluster"
	"github.com/bailey-forge/bailey/sandbox"
)

// Where a forge listens unless told otherwise.
const (
	DefaultSSH  = "127.0.0.1:2222"
	DefaultHTTP = "127.0.0.1:8420"
)

// DefaultKeepWorkspaces is the default of [Config.KeepWorkspaces].
const DefaultKeepWorkspaces = features.DefaultKeepWorkspaces

// Config describes a forge. Every field has a default.
type Config struct {
	Data      string
	SSH, HTTP string // addresses to listen on
	URL       string // where users reach the HTTP address; its host also goes into SSH URLs
	// PreviewDomain has a host name for each preview. It is localhost by default for a forge on loopback.
	PreviewDomain string
	// TLSCert and TLSKey are PEM files. With them the HTTP address serves HTTPS.
	TLSCert, TLSKey string
	OIDC            sso.Config // turns on single sign-on for the web pages
	// OpenFGA is the HTTP address of a server to ask in place of the embedded one.
	OpenFGA, OpenFGAToken string
	// Admin and AdminKey, the path of a public key, make the first human. They count only on the first start.
	Admin, AdminKey string
	Runs            RunConfig
	Limits          Limits
	// RepoQuota is the most bytes that one repository may take on disk. Zero sets no limit.
	RepoQuota int64
	// KeepWorkspaces is how long a workspace or a set-up cache may go unused.
	KeepWorkspaces time.Duration
	// Pages makes the handler for all that is not git, the API, MCP, /healthz or /metrics.
	Pages func(*session.Manager) http.Handler
	Log   *slog.Logger
}

// RunConfig is what a forge gives its runs. A zero field takes its default.
type RunConfig struct {
	Mounts []string       // toolchain folders that runs may read
	Limits sandbox.Limits // of each run; its time is the default for --timeout
	Slots  int            // how many runs and checks execute at once
	// Cluster sends runs and checks to other machines, if it has a launcher. The forge fills in its own address and key.
	Cluster cluster.Settings
	// AllowPrivateNetwork lets a host that the policy allows lead to loopback or a private network.
	AllowPrivateNetwork bool
	ModelTimeout        time.Duration // how long a model's provider may send nothing
	Previews            int           // how many are awake at once
	PreviewIdle         time.Duration // how long one may go unused before it sleeps
}

// Limits are those that an operator may change; docs/reference/limits.md also lists the fixed ones. A zero field takes its default.
type Limits struct {
	// PushSize bounds any pack that the forge takes in, as it is sent, and LFSSize one Git LFS object.
	PushSize, LFSSize int64
	// KeepHeldPushes is how long a held push waits for a maintainer.
	KeepHeldPushes time.Duration
	// KeepArtifacts is how long an artifact stays, unless a release names it.
	KeepArtifacts time.Duration
	// Connections bounds those over HTTP, and as many over SSH.
	Connections int
	// Calls is how many one actor may have under way. ActiveCalls of those are at work, and as many pushes and fetches.
	Calls, ActiveCalls int
	// ClientTimeout is how long a client may stand still. A whole request has no limit, since a clone may take hours.
	ClientTimeout time.Duration
}

// DefaultLimits suit a thousand agents on one machine, even if they share an address or a key.
func DefaultLimits() Limits {
	return Limits{
		PushSize: refs.DefaultMaxPack, LFSSize: lfs.DefaultMaxSize, KeepHeldPushes: jailer.DefaultHeldFor, KeepArtifacts: features.DefaultKeepArtifacts,
		Connections: 16384, Calls: 2048, ActiveCalls: 32,
		ClientTimeout: 5 * time.Minute, // git falls silent while it compresses a large push
	}
}

func (l Limits) orDefaults() Limits {
	d := DefaultLimits()
	return Limits{
		PushSize: cmp.Or(l.PushSize, d.PushSize), LFSSize: cmp.Or(l.LFSSize, d.LFSSize), KeepHeldPushes: cmp.Or(l.KeepHeldPushes, d.KeepHeldPushes),
		KeepArtifacts: cmp.Or(l.KeepArtifacts, d.KeepArtifacts),
		Connections:   cmp.Or(l.Connections, d.Connections), Calls: cmp.Or(l.Calls, d.Calls), ActiveCalls: cmp.Or(l.ActiveCalls, d.ActiveCalls),
		ClientTimeout: cmp.Or(l.ClientTimeout, d.ClientTimeout),
	}
}
