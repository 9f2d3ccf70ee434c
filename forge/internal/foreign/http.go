package foreign

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// userAgent has the form that some hosts want before they serve git.
const userAgent = "git/bailey"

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
		if len(earlier) > maxRedirects || earlier[0].Method != http.MethodGet || !sameOrigin(next.URL, r.URL) {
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
	request.Header.Set("User-Agent", userAgent)
	request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
	c.authorize(request)
	reply, err := c.client.Do(request) //nolint:bodyclose // ask and Close do
	if err != nil {
		return err
	}
	c.reply = reply
	switch {
	case reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden:
		return fault.New(fault.Denied, "%s refused the credentials, or wants some (%s)", c.URL.Host, c.describe(reply)).
			Hint("give a password or token with --token -, and a user name as in https://NAME@HOST/...")
	case reply.StatusCode == http.StatusNotFound:
		return fault.New(fault.NotFound, "%s has no such repository (%s)", c.URL.Host, c.describe(reply)).Hint("check the address; a private one needs --token")
	case reply.StatusCode != http.StatusOK:
		return fault.New(fault.Conflict, "%s answered %s", c.URL.Host, c.describe(reply)).Hint("mend what the host names, or try again later")
	case !strings.HasPrefix(reply.Header.Get("Content-Type"), "application/x-"+c.service+"-"+answer):
		return fault.New(fault.Invalid, "%s did not answer as a git host does", c.URL.Host).Hint("copy the address that you would give to git clone")
	}
	return nil
}

// complaint is empty, since over HTTP it comes with a status.
func (c *overHTTP) complaint() string { return "" }

func (c *overHTTP) Close() error {
	defer c.client.CloseIdleConnections()
	if c.reply == nil {
		return nil
	}
	return c.reply.Body.Close()
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

func (r Remote) basicAuth() string {
	return base64.StdEncoding.EncodeToString([]byte(cmp.Or(r.URL.User.Username(), "git") + ":" + r.Password))
}

// authorize gives the password to the remote's own host, and to no other.
func (r Remote) authorize(request *http.Request) {
	if r.Password != "" && sameOrigin(request.URL, r.URL) {
		request.Header.Set("Authorization", "Basic "+r.basicAuth())
	}
}

// describe gives a refusal's status and the host's explanation, unless that is a whole web page.
func (r Remote) describe(reply *http.Response) string {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxExplanationRead)) // a part of it is better than none
	if said := r.quote(string(body)); said != "" && !strings.HasPrefix(said, "<") {
		return fmt.Sprintf("HTTP %d: %s", reply.StatusCode, said)
	}
	return fmt.Sprintf("HTTP %d", reply.StatusCode)
}
