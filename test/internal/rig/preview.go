package rig

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
)

// PreviewApp is a web server that starts quickly. It answers with the file `version`, the request and its own
// variables. It sends back the header X-Answer as a header of its own, and echoes what follows an upgrade.
const PreviewApp = `use IO::Socket::INET;
$| = 1; $SIG{CHLD} = 'IGNORE';
print "listening on $ENV{PORT}\n";
my $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 64, ReuseAddr => 1) or die $!;
while (1) {
	my $client = $server->accept or next;
	next if fork;
	my $request = do { local $/ = "\r\n\r\n"; <$client> } or exit;
	if ($request =~ /^Upgrade: (\S+)/m) {
		print $client "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: $1\r\n\r\n";
		print $client $_ while <$client>;
		exit;
	}
	open my $version, '<', 'version';
	print $client "HTTP/1.0 200 OK\r\n", map("$_\r\n", $request =~ /^X-Answer: (.*)\r/mg), "\r\n",
		<$version>, $request, map("$_=$ENV{$_}\n", keys %ENV), "server ", getppid, "\n";
	exit;
}
`

// Visitor is a browser's cookies for one preview. Whatever the host's name, it connects to the forge, and without TLS, as a proxy in front of that would.
type Visitor struct {
	*http.Client
	Origin string

	forge *Forge
}

// Visitor has not yet followed the link.
func (f *Forge) Visitor(link string) *Visitor {
	f.t.Helper()
	parsed, err := url.Parse(link)
	if err != nil {
		f.t.Fatal(err)
	}
	jar, _ := cookiejar.New(nil) // never fails
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, f.HTTP)
	}
	transport := &http.Transport{DialContext: dial, DialTLSContext: dial, DisableKeepAlives: true}
	return &Visitor{&http.Client{Jar: jar, Transport: transport}, parsed.Scheme + "://" + parsed.Host, f}
}

// Preview follows a new link of the actor's, and so returns once the app has answered.
func (a *Actor) Preview(repo, place string) (v *Visitor, status int, body string) {
	a.forge.t.Helper()
	link := a.Run("place", "preview", repo, place).OK()
	v = a.forge.Visitor(link)
	status, body = v.Load(link)
	return v, status, body
}

// Send asks for a path or a whole URL. Each header is "Name: value".
func (v *Visitor) Send(path string, headers ...string) *http.Response {
	v.forge.t.Helper()
	if strings.HasPrefix(path, "/") {
		path = v.Origin + path
	}
	request, err := http.NewRequestWithContext(v.forge.t.Context(), http.MethodGet, path, nil)
	if err != nil {
		v.forge.t.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	answer, err := v.Do(request)
	if err != nil {
		v.forge.t.Fatal(err)
	}
	return answer
}

// Load is [Visitor.Send] for the status and the body.
func (v *Visitor) Load(path string, headers ...string) (status int, body string) {
	v.forge.t.Helper()
	answer := v.Send(path, headers...)
	defer answer.Body.Close()
	read, err := io.ReadAll(answer.Body)
	if err != nil {
		v.forge.t.Fatal(err)
	}
	return answer.StatusCode, string(read)
}
