// Package sso asks an OpenID Connect provider who is at a browser: the code flow, with PKCE.
//
// It keeps nothing between the two halves. What ties them together is one secret, which the
// browser holds in a cookie, and from which the state, the nonce and the verifier derive.
package sso

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/bailey-forge/bailey/internal/fault"
)

const providerTimeout = 20 * time.Second

// Provider is one issuer, and the forge's registration with it.
type Provider struct {
	config      Config
	redirectURL string

	// It is discovered on first use, so that the forge starts while the provider is down.
	discovered atomic.Pointer[oidc.Provider]
}

func (p *Provider) connect(ctx context.Context) (context.Context, *oauth2.Config, error) {
	ctx = oidc.ClientContext(ctx, &http.Client{Timeout: providerTimeout})
	if p.discovered.Load() == nil {
		found, err := oidc.NewProvider(ctx, p.config.Issuer)
		if err != nil {
			return nil, nil, err
		}
		p.discovered.Store(found)
	}
	return ctx, &oauth2.Config{ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, RedirectURL: p.redirectURL,
		Endpoint: p.discovered.Load().Endpoint(), Scopes: []string{oidc.ScopeOpenID}}, nil
}

func derive(secret, purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + secret))
	return hex.EncodeToString(sum[:])
}

// start returns where to send the browser, and the secret that it must bring back.
func (p *Provider) start(ctx context.Context) (location, secret string, err error) {
	_, config, err := p.connect(ctx)
	if err != nil {
		return "", "", err
	}
	secret = rand.Text()
	return config.AuthCodeURL(derive(secret, "state"), oidc.Nonce(derive(secret, "nonce")), oauth2.S256ChallengeOption(derive(secret, "verifier"))), secret, nil
}

// finish returns the subject that the provider vouches for, given the query that the browser came back with.
func (p *Provider) finish(ctx context.Context, secret string, query url.Values) (subject string, err error) {
	refuse := func(cause string, args ...any) error {
		return fault.New(fault.Denied, cause, args...).Hint("start again from the forge's sign-in page")
	}
	if secret == "" || query.Get("state") != derive(secret, "state") {
		return "", refuse("this sign-in has expired, or was started in another browser")
	}
	if query.Has("error") {
		return "", refuse("the provider refused, with %.100q", query.Get("error"))
	}
	ctx, config, err := p.connect(ctx)
	if err != nil {
		return "", err
	}
	granted, err := config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(derive(secret, "verifier")))
	if err != nil {
		return "", err
	}
	signed, _ := granted.Extra("id_token").(string)
	token, err := p.discovered.Load().Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return "", err
	}
	if token.Nonce != derive(secret, "nonce") {
		return "", refuse("the provider's answer is for another sign-in")
	}
	// The library asks only that the forge be among the audiences. OpenID Connect Core, 3.1.3.7, asks for more.
	var claims struct {
		Party string `json:"azp"`
	}
	if err := token.Claims(&claims); err != nil {
		return "", err
	}
	if claims.Party != p.config.ClientID && (claims.Party != "" || len(token.Audience) > 1) {
		return "", refuse("the provider's answer is for another application")
	}
	if token.Subject == "" {
		return "", errors.New("the ID token has no subject")
	}
	return token.Subject, nil
}
