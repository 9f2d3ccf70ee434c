package image

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/places/checks"
)

const (
	maxResolveTime = 30 * time.Second
	maxSilence     = time.Minute
	maxKnown       = 64
)

// Error says that an image cannot be had. That says nothing of the code which was to run in it.
type Error struct {
	Fault  *fault.Error
	Outage bool // the registry is likely to be back
}

func (e Error) Error() string { return e.Fault.Error() }

func (e Error) Unwrap() error { return e.Fault }

// Is makes an outage match [checks.ErrOutage].
func (e Error) Is(target error) bool { return e.Outage && target == checks.ErrOutage }

// Unusable says why an image cannot be used.
func Unusable(image string, why *fault.Error) Error {
	return Error{Fault: why.WithCause("cannot use the image %s: %s", image, why.Cause)}
}

// NewTransport dials registries, their token servers and whatever they redirect to, all through one dialer.
func NewTransport(dialer *net.Dialer) *http.Transport {
	return &http.Transport{IdleConnTimeout: maxSilence / 2, MaxIdleConnsPerHost: 8, DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return netguard.Impatient(conn, maxSilence), nil
		}}
}

// Client has the images of one repository, and shares nothing with another's but connections. It is safe for concurrent use.
type Client struct {
	Transport http.RoundTripper
	// Secret returns USER:PASSWORD or a token for a registry's host, or "".
	Secret func(ctx context.Context, host string) (string, error)

	mu    sync.Mutex
	known map[string]Remote // by tag and by digest
}

// Remote is an image that the repository has proved its access to.
type Remote struct {
	Image
	session *session
}

// Resolve asks the registry each time, so that a tag which has moved or a right which has ended counts at once.
// With a digest, the pin's name gives only the repository.
func (c *Client) Resolve(ctx context.Context, pin Pin) (Remote, error) {
	ref, err := name.ParseReference(pin.Name)
	if err != nil {
		return Remote{}, err
	}
	if pin.Digest != "" {
		if ref, err = name.NewDigest(ref.Context().Name() + "@" + pin.Digest); err != nil {
			return Remote{}, err
		}
	}
	s := &session{repo: ref.Context()}
	if c.Secret != nil {
		if s.secret, err = c.Secret(ctx, s.repo.RegistryStr()); err != nil {
			return Remote{}, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, maxResolveTime)
	defer cancel()
	found, err := c.resolve(limited, s, ref)
	if ctx.Err() != nil {
		return Remote{}, context.Cause(ctx)
	}
	if err != nil {
		return Remote{}, s.explain(pin.Name, err)
	}
	found.Name = pin.Name
	return found, nil
}

func (c *Client) resolve(ctx context.Context, s *session, ref name.Reference) (Remote, error) {
	c.mu.Lock()
	known, ok := c.known[ref.Name()]
	c.mu.Unlock()
	if ok && known.session.secret == s.secret {
		digest, err := known.session.current(ctx, ref.Identifier())
		if digest == known.Digest {
			return known, nil
		}
		// A digest cannot have moved, so the earlier proof stands while the registry is away.
		if err != nil && ref.Identifier() == known.Digest && s.explain("", err).Outage {
			return known, nil
		}
	}
	if err := s.logIn(ctx, c.Transport); err != nil {
		return Remote{}, c.forgetUnlessOutage(s, err)
	}
	image, err := s.describe(ctx, ref.Identifier())
	if err != nil {
		return Remote{}, c.forgetUnlessOutage(s, err)
	}
	found := Remote{*image, s}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || len(c.known) >= maxKnown {
		c.known = map[string]Remote{}
	}
	c.known[ref.Name()], c.known[s.repo.Digest(image.Digest).Name()] = found, found
	return found, nil
}

// forgetUnlessOutage keeps a proof that the registry has since refused from standing in a later outage. It returns err.
func (c *Client) forgetUnlessOutage(s *session, err error) error {
	if _, outage := s.classify(err); !outage {
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.known, func(_ string, known Remote) bool { return known.Source == s.repo.Name() })
	}
	return err
}

// WriteLayers writes the layers one after another. Whoever unpacks them checks their digests. The error
// is an [Error] if the registry is at fault.
func (r Remote) WriteLayers(ctx context.Context, w io.Writer) error {
	for _, layer := range r.Layers {
		response, err := r.session.request(ctx, http.MethodGet, "blobs", layer.Digest)
		if err != nil {
			return r.session.explain(r.Name, err)
		}
		_, err = io.CopyN(w, blob{response.Body, r}, layer.Size)
		response.Body.Close()
		if errors.Is(err, io.EOF) {
			return r.session.explain(r.Name, malformed("one of its layers is corrupt, and shorter than its manifest says"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blob tells the registry's errors from those of the writer.
type blob struct {
	body io.Reader
	of   Remote
}

func (b blob) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.of.session.explain(b.of.Name, err)
	}
	return n, err
}
