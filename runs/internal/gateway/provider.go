package gateway

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
)

// Kind is the API that a provider speaks.
type Kind string

// The kinds of provider.
const (
	OpenAI    Kind = "openai"
	Anthropic Kind = "anthropic"
	ChatGPT   Kind = "chatgpt" // OpenAI's Responses, paid for by a person's subscription
)

// The paths that a gateway carries, below /v1.
const (
	responses = "/responses"
	chat      = "/chat/completions"
	messages  = "/messages"

	compact       = "/responses/compact"
	countInput    = "/responses/input_tokens"
	countMessages = "/messages/count_tokens"
	models        = "/models"
)

// routes lists each method and path that a gateway carries.
func (k Kind) routes() (routes []string) {
	others := map[Kind][]string{OpenAI: {compact, countInput}, Anthropic: {countMessages}, ChatGPT: {compact}}
	for _, path := range append(k.paths(), others[k]...) {
		routes = append(routes, "POST /v1"+path)
	}
	return append(routes, "GET /v1"+models)
}

func (p Provider) checkRoute(method, path string) error {
	routes := p.Kind.routes()
	if slices.Contains(routes, method+" "+path) {
		return nil
	}
	return &refusal{http.StatusNotFound, false, fault.New(fault.NotFound, "the gateway to %s carries only %s", p.Name, strings.Join(routes, ", "))}
}

// paths are those at which a model replies.
func (k Kind) paths() []string {
	switch k {
	case Anthropic:
		return []string{messages}
	case ChatGPT:
		return []string{responses}
	}
	return []string{responses, chat}
}

func (k Kind) usualURL() string {
	switch k {
	case Anthropic:
		return "https://api.anthropic.com"
	case ChatGPT:
		return "https://chatgpt.com/backend-api/codex"
	}
	return "https://api.openai.com"
}

// Placeholder is what a run has for a key. The gateway does not look at it: only the run can connect.
const Placeholder = "bailey-gateway"

// Env points the SDKs of a kind at a gateway's origin.
func Env(k Kind, origin string) []string {
	if k == Anthropic {
		return []string{"ANTHROPIC_BASE_URL=" + origin, "ANTHROPIC_API_KEY=" + Placeholder}
	}
	return []string{"OPENAI_BASE_URL=" + origin + "/v1", "OPENAI_API_KEY=" + Placeholder}
}

// Provider is where a run's calls go, and what pays for them.
type Provider struct {
	Name       string // of the model, for messages
	Kind       Kind
	URL        string // from [BaseURL]
	Private    bool   // it may have a loopback or private address
	Credential Credential
	Billing    Billing // nil to count in memory alone

	Header    http.Header // from [ParseHeaders]
	Context   int         // tokens that its model can take in, or zero if the owner has not said
	MaxOutput int         // tokens in one reply, likewise
}

// IsVendor reports whether it is OpenAI or Anthropic itself, and no other server with their API.
func (p Provider) IsVendor() bool { return strings.HasPrefix(p.URL+"/", p.Kind.usualURL()+"/") }

// localName matches hosts that only a private resolver answers for, and IPv4 addresses in odd notations.
var localName = regexp.MustCompile(`(?i)^[^.]*$|\.(localhost|local|internal|\d+|0x[0-9a-f]*)$`)

// BaseURL checks an address as a user typed it, and returns what an API's paths are appended to.
// It refuses what is plainly not public. What a name leads to is checked at each dial.
func BaseURL(kind Kind, typed string, private bool) (string, error) {
	u, err := url.Parse(cmp.Or(strings.TrimSpace(typed), kind.usualURL()))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fault.New(fault.Invalid, "--url is not an HTTP address").Hint("write it like %s", kind.usualURL())
	}
	if u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "" {
		return "", fault.New(fault.Invalid, "--url may hold no password, query or fragment").Hint("give the key with --key")
	}
	local := localName.MatchString(strings.TrimSuffix(u.Hostname(), "."))
	if addr, err := netip.ParseAddr(u.Hostname()); err == nil {
		local = netguard.Classify(addr) != netguard.Public
	}
	if local && !private {
		return "", errNotPublic(u.Hostname())
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	for _, endpoint := range kind.paths() {
		path = strings.TrimSuffix(path, endpoint)
	}
	// OpenAI's SDKs take a base with the version in it, and Anthropic's one without.
	if path == "" || kind == Anthropic && !strings.HasSuffix(path, "/v1") {
		path += "/v1"
	}
	return u.Scheme + "://" + u.Host + path, nil
}

func errNotPublic(host string) *fault.Error {
	return fault.New(fault.Denied, "%s is not a public address, and only an admin may point a model at a loopback or private one", host).
		Hint("ask an admin to add the model and share it with you")
}

// transport is used without a client, so no redirect is followed. A proxy would dial in the guard's place.
func (p Provider) transport() http.RoundTripper {
	if p.Private {
		return anyAddress()
	}
	return publicAddresses()
}

var (
	publicAddresses = sync.OnceValue(func() *http.Transport { return newTransport(false, nil) })
	anyAddress      = sync.OnceValue(func() *http.Transport { return newTransport(true, http.ProxyFromEnvironment) })
)

func newTransport(private bool, proxy func(*http.Request) (*url.URL, error)) *http.Transport {
	return &http.Transport{
		DialContext: netguard.Dialer(private).DialContext, Proxy: proxy, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: 30 * time.Second, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: maxCalls, MaxResponseHeaderBytes: maxHeaderSize,
	}
}
