package foreign

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// overHTTP follows gitprotocol-http(5).
type overHTTP struct {
	Remote
	service string
	client  *http.Client
	reply   *http.Response
}

func (r Remote) openHTTP(ctx context.Context, service string) (conversation, error) {
	c := &overHTTP{Remote: r, service: service, client: &http.Client{Transport: &http.Transport{DialContext: r.dial}}}
	c.client.CheckRedirect = func(next *http.Request, earlier []*http.Request) error {
		// A renamed repository redirects. The password must not follow it to another host, or out of TLS.
		if len(earlier) > 5 || earlier[0].Method != http.MethodGet || next.URL.Scheme != r.URL.Scheme || next.URL.Host != r.URL.Host {
			return fault.New(fault.Conflict, "%s redirects to %s://%s", r.URL.Host, next.URL.Scheme, r.quote(next.URL.Host)).Hint("give the address that it leads to")
		}
		return nil
	}
	if err := c.send(ctx, http.MethodGet, r.URL.Path+"/info/refs", nil, "advertisement"); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *overHTTP) advertisement() io.Reader { return c.reply.Body }

func (c *overHTTP) ask(ctx context.Context, request io.Reader) (io.Reader, error) {
	c.reply.Body.Close()
	path := strings.TrimSuffix(c.reply.Request.URL.Path, "/info/refs")
	err := c.send(ctx, http.MethodPost, path+"/"+c.service, request, "result")
	return c.reply.Body, err
}

func (c *overHTTP) send(ctx context.Context, method, path string, body io.Reader, answer string) error {
	target := url.URL{Scheme: c.URL.Scheme, Host: c.URL.Host, Path: path}
	if body == nil {
		target.RawQuery = "service=" + c.service
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", "git/bailey") // some hosts serve git only to an agent of this form
	request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
	if c.Password != "" {
		request.SetBasicAuth(cmp.Or(c.URL.User.Username(), "git"), c.Password)
	}
	reply, err := c.client.Do(request) //nolint:bodyclose // ask and Close do
	if err != nil {
		return err
	}
	c.reply = reply
	switch {
	case reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden:
		return fault.New(fault.Denied, "%s refused the credentials, or wants some (HTTP %d)", c.URL.Host, reply.StatusCode).
			Hint("give a password or token with --token -, and a user name as in https://NAME@HOST/...")
	case reply.StatusCode == http.StatusNotFound:
		return fault.New(fault.NotFound, "%s has no such repository (HTTP 404)", c.URL.Host).Hint("check the address; a private one needs --token")
	case reply.StatusCode != http.StatusOK:
		return fault.New(fault.Conflict, "%s answered HTTP %d", c.URL.Host, reply.StatusCode).Hint("try again later")
	case !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/x-"+c.service+"-"+answer):
		return fault.New(fault.Invalid, "%s did not answer as a git host does", c.URL.Host).Hint("copy the address that you would give to git clone")
	}
	return nil
}

func (c *overHTTP) Close() error {
	defer c.client.CloseIdleConnections()
	if c.reply == nil {
		return nil
	}
	return c.reply.Body.Close()
}
