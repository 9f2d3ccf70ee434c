package forge

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"strings"
	"syscall"

	"github.com/bailey-forge/bailey/internal/fault"
)

func (f *Forge) listen(address, flag string) (net.Listener, error) {
	l, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fault.New(fault.Conflict, "%v", err).Hint("stop what has the address, or choose another with %s HOST:PORT", flag)
	case errors.Is(err, syscall.EACCES):
		return nil, fault.New(fault.Denied, "%v", err).Hint("choose a port from 1024 up with %s HOST:PORT", flag)
	case err != nil:
		return nil, fault.New(fault.Invalid, "%v", err).Hint("give an address of this machine and a port, like %s 127.0.0.1:8000", flag)
	}
	f.closers = append(f.closers, l)
	return l, nil
}

// SSHURL is what a repository's name is appended to.
func (f *Forge) SSHURL() string { return "ssh://git@" + f.sshAddress() }

// HTTPURL is where a browser reaches the forge.
func (f *Forge) HTTPURL() string {
	scheme := "http://"
	if f.certificate != nil {
		scheme = "https://"
	}
	return cmp.Or(f.config.URL, scheme+reachable(f.httpListener, ""))
}

func (f *Forge) sshAddress() string {
	public, _ := url.Parse(f.config.URL)
	return reachable(f.sshListener, public.Hostname())
}

// reachable names a listener for those who connect to it.
func reachable(l net.Listener, publicHost string) string {
	host, port, _ := net.SplitHostPort(l.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(cmp.Or(publicHost, host, "localhost"), port)
}

// publicURL checks --url, and returns it in the form that paths are appended to.
func publicURL(typed string) (string, error) {
	if typed == "" {
		return "", nil
	}
	u, err := url.Parse(strings.TrimSpace(typed))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", fault.New(fault.Usage, "--url is not an HTTP address").Hint("write it like https://forge.example.com")
	}
	if strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || u.User != nil {
		return "", fault.New(fault.Usage, "--url has more than a host and a port").Hint("give the forge a host name of its own, like https://forge.example.com")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host), nil
}
