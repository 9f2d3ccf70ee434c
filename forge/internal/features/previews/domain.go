package previews

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/bailey-forge/bailey/internal/fault"
)

// localDomain has names that browsers take for loopback, each as a site of its own.
const localDomain = "localhost"

var (
	domainName = regexp.MustCompile(`^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	endsInHost = regexp.MustCompile(`(^|\.)[0-9a-f]{20}$`)
)

// Domain gives each preview a host name, with the scheme and the port of the forge's own URL. The zero Domain turns previews off.
type Domain struct {
	name  string
	forge *url.URL
}

// NewDomain checks --preview-domain. Without one, only a forge on loopback has previews.
func NewDomain(typed, forgeURL string) (Domain, error) {
	forge, err := url.Parse(forgeURL)
	if err != nil {
		return Domain{}, err
	}
	name, own := strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "*."), "."), forge.Hostname()
	switch {
	case typed == "" && (net.ParseIP(own).IsLoopback() || strings.HasSuffix("."+own, "."+localDomain)):
		return Domain{localDomain, forge}, nil
	case typed == "":
		return Domain{}, nil
	case !domainName.MatchString(name) || len(name) > 200:
		return Domain{}, fault.New(fault.Usage, "--preview-domain is not a domain's name").Hint("write it like previews.example.net, with no scheme or port")
	}
	// A page's script can set cookies for every host of its site, whatever a server does.
	site, _ := publicsuffix.EffectiveTLDPlusOne("preview." + name) // fails only on an empty label
	if strings.HasSuffix("."+own, "."+site) {
		return Domain{}, fault.New(fault.Usage, "--preview-domain and the forge are both within %s, so a preview could set the forge's cookies", site).
			Hint("give previews a domain of their own, as in --url https://forge.example.com --preview-domain example.net")
	}
	// Without TLS, a browser lets one host of a site replace another's sign-in cookie, and does not say which of them sent a request.
	if forge.Scheme != "https" && name != localDomain {
		return Domain{}, fault.New(fault.Usage, "previews under %s need HTTPS, or one could act on another in a reviewer's browser", name).
			Hint("give --tls-cert and --tls-key, or put a proxy with TLS in front of the forge, and start --url with https://")
	}
	return Domain{name, forge}, nil
}

// Secure reports whether previews are reached over HTTPS.
func (d Domain) Secure() bool { return d.forge.Scheme == "https" }

// Has reports whether a request's Host belongs to previews, so that the forge's own pages must not answer.
// Other names under localhost stay the forge's, since nobody has set that domain aside.
func (d Domain) Has(host string) bool {
	host = hostName(host)
	labels, under := strings.CutSuffix(host, "."+d.name)
	return under && d.name != "" && host != d.forge.Hostname() && (d.name != localDomain || endsInHost.MatchString(labels))
}

// origin is that of the preview with this name. It stays the same when the Place is revised, or the repository renamed.
func (d Domain) origin(name string) *url.URL {
	host := fmt.Sprintf("%.10x.%s", sha256.Sum256([]byte(name)), d.name)
	if port := d.forge.Port(); port != "" {
		host = net.JoinHostPort(host, port)
	}
	return &url.URL{Scheme: d.forge.Scheme, Host: host}
}

func hostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}
