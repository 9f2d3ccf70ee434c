package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bailey-forge/bailey/sandbox/internal/wire"
)

const insideUser = "sandbox"

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// systemPatterns are the host paths that every sandbox sees. Of /etc there is only what tools need,
// because the rest may hold passwords and keys that the server's user can read.
var systemPatterns = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",

	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d",
	"/etc/os-release", "/etc/localtime", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts",
	"/etc/java", "/etc/java-*", "/etc/maven/m2.conf", "/etc/maven/logging",

	// Certificate authorities, where Debian, Alpine, Arch and Fedora keep them.
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates/extracted",
	"/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/tls/openssl.cnf",
	"/etc/crypto-policies",
}

var etcEntries = []wire.Entry{
	{Kind: wire.File, Path: "/etc/passwd", Source: "root:x:0:0::/root:/bin/sh\n" +
		"sandbox:x:1000:1000:sandbox:" + homePath + ":/bin/sh\nnobody:x:65534:65534::/:/bin/false\n"},
	{Kind: wire.File, Path: "/etc/group", Source: "root:x:0:\nsandbox:x:1000:\nnogroup:x:65534:\n"},
	{Kind: wire.File, Path: "/etc/hostname", Source: "sandbox\n"},
	{Kind: wire.File, Path: "/etc/nsswitch.conf", Source: "passwd: files\ngroup: files\nhosts: files\n"},
	{Kind: wire.Link, Path: "/etc/mtab", Source: "/proc/self/mounts"},
}

func hostsEntry(names []string) wire.Entry {
	loopback := strings.Join(append([]string{"127.0.0.1 localhost sandbox"}, names...), "\n127.0.0.1 ")
	return wire.Entry{Kind: wire.File, Path: "/etc/hosts", Source: loopback + "\n::1 localhost\n"}
}

// systemEntries mirrors those of the system's paths that this host has. Callers do not change the result.
var systemEntries = sync.OnceValue(func() []wire.Entry {
	var entries []wire.Entry
	for _, pattern := range systemPatterns {
		names, _ := filepath.Glob(pattern) // fails only on a malformed pattern
		for _, name := range names {
			if target, err := os.Readlink(name); err == nil {
				entries = append(entries, wire.Entry{Kind: wire.Link, Path: name, Source: target})
			} else if source, err := filepath.EvalSymlinks(name); err == nil {
				entries = append(entries, wire.Entry{Kind: wire.System, Path: name, Source: source})
			}
		}
	}
	return slices.Concat(entries, etcEntries)
})
