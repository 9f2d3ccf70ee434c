package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/netguard"
	"github.com/bailey-forge/bailey/internal/text"
)

// maxDocument bounds a manifest or a configuration.
const maxDocument = 4 << 20

const accepted = types.OCIImageIndex + "," + types.OCIManifestSchema1 + "," + types.DockerManifestList + "," + types.DockerManifestSchema2

// session is a login to one repository of a registry. It renews its token by itself.
type session struct {
	repo   name.Repository
	secret string
	client http.Client
}

func (s *session) logIn(ctx context.Context, base http.RoundTripper) (err error) {
	auth := authn.Anonymous
	if user, password, ok := strings.Cut(s.secret, ":"); ok {
		auth = &authn.Basic{Username: user, Password: password}
	} else if s.secret != "" {
		auth = &authn.Bearer{Token: s.secret}
	}
	s.client.Transport, err = transport.NewWithContext(ctx, s.repo.Registry, auth, base, []string{s.repo.Scope(transport.PullScope)})
	return err
}

// request returns a response with the status 200.
func (s *session) request(ctx context.Context, method, kind, reference string) (*http.Response, error) {
	address := url.URL{Scheme: s.repo.Scheme(), Host: s.repo.RegistryStr(), Path: "/v2/" + s.repo.RepositoryStr() + "/" + kind + "/" + reference}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if kind == "manifests" {
		request.Header.Set("Accept", string(accepted))
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		if kind == "blobs" && response.StatusCode == http.StatusNotFound {
			return nil, malformed(fmt.Sprintf("its registry lacks a part of it (%.19s)", reference))
		}
		return nil, &transport.Error{StatusCode: response.StatusCode}
	}
	return response, nil
}

// current asks which digest a tag or digest stands for. Registries do not count that as a pull.
func (s *session) current(ctx context.Context, reference string) (digest string, err error) {
	response, err := s.request(ctx, http.MethodHead, "manifests", reference)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	return response.Header.Get("Docker-Content-Digest"), nil
}

// document fetches a small file, and checks it if it is named by its digest.
func (s *session) document(ctx context.Context, kind, reference string) (data []byte, digest string, err error) {
	response, err := s.request(ctx, http.MethodGet, kind, reference)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(io.LimitReader(response.Body, maxDocument+1)); err != nil {
		return nil, "", err
	}
	if len(data) > maxDocument {
		return nil, "", malformed(fmt.Sprintf("its manifest or configuration is larger than %d MiB", maxDocument>>20))
	}
	digest = fmt.Sprintf("sha256:%x", sha256.Sum256(data))
	if strings.Contains(reference, ":") && reference != digest {
		return nil, "", malformed("its manifest or configuration is corrupt, and does not match its digest")
	}
	return data, digest, nil
}

// explain says why an image cannot be had. It repeats no body of a reply, which may hold the secret.
func (s *session) explain(image string, err error) Error {
	why, outage := s.classify(err)
	explained := Unusable(image, why)
	explained.Outage = outage
	return explained
}

func (s *session) classify(err error) (why *fault.Error, outage bool) {
	host := s.repo.RegistryStr()
	const later = "try again once the registry is back"
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known, false
	}
	if refused, ok := errors.AsType[*netguard.Error](err); ok {
		return fault.New(fault.Denied, "its registry leads to an address that is refused: %v", refused).
			Hint("an admin can allow that with `bailey serve --allow-private-network`"), false
	}
	if reply, ok := errors.AsType[*transport.Error](err); ok {
		switch status := reply.StatusCode; {
		case status == http.StatusNotFound:
			return fault.New(fault.NotFound, "it was not found at %s", host).Hint("push it, or correct its name in .bailey/policy.yaml"), false
		case status == http.StatusUnauthorized || status == http.StatusForbidden:
			return fault.New(fault.Denied, "%s denied access to it, or does not have it", host).
				Hint("check its name; for a private image, a maintainer can run `secret set {repo} NAME --value USER:PASSWORD --for images --host %s`", host), false
		case status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
			return fault.New(fault.Internal, "the registry %s is unavailable, and answers with status %d", host, status).Hint(later), true
		default:
			return fault.New(fault.Invalid, "%s answers with status %d", host, status).Hint("check that it is a registry"), false
		}
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the URL of a redirect may be signed
	}
	said, _, _ := strings.Cut(err.Error(), "\n")
	if s.secret != "" {
		said = strings.ReplaceAll(said, s.secret, "[secret]")
	}
	if _, network := errors.AsType[net.Error](err); network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.New(fault.Internal, "the registry %s is unavailable: %.300s", host, text.Line(said)).Hint(later), true
	}
	return fault.New(fault.Invalid, "cannot talk to %s: %.300s", host, text.Line(said)).Hint("check that it is a registry, with a certificate that the forge's host trusts"), false
}
