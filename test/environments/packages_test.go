package environments

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bailey-forge/bailey/test/internal/private"
	"github.com/bailey-forge/bailey/test/internal/registry"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, _ = packer.Write(data)
	packer.Close()
	return out.Bytes()
}

func zipped(files rig.Files) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for name, content := range files {
		file, _ := archive.Create(name)
		fmt.Fprint(file, content)
	}
	archive.Close()
	return out.String()
}

func (p *project) setSecret(name, value string, flags ...string) string {
	return p.Admin.Run(append([]string{"secret", "set", p.name, name, "--value", value}, flags...)...).OK()
}

// isNowhere looks in the accounts, the repository, the workspaces, the caches and every log.
func (p *project) isNowhere(value string) {
	p.t.Helper()
	if paths := p.Holding(value); len(paths) > 0 || strings.Contains(p.Log(), value) {
		p.t.Errorf("the value is in the forge's log, or in %q", paths)
	}
}

func TestNpmInstallsAPrivatePackageAndNeverSeesTheToken(t *testing.T) {
	t.Parallel()
	tarball := gzipped(registry.Files{"package/package.json": `{"name":"greeting","version":"1.0.0"}`, "package/index.js": `console.log("a private greeting")`}.Layer())
	sum := sha512.Sum512(tarball)
	host := private.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-You-Are", r.Header.Get("Authorization")) // npm caches headers and bodies, so an echo would stay
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			_, _ = w.Write(tarball)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(gzipped(fmt.Appendf(nil, `{"name":"greeting","readme":%q,"dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greeting","version":"1.0.0",
			"dist":{"tarball":"https://%s/greeting/-/greeting-1.0.0.tgz","integrity":"sha512-%s"}}}}`, r.Header.Get("Authorization"), r.Host, base64.StdEncoding.EncodeToString(sum[:]))))
	}))
	p := newProject(t, host.Forge(t), "demo", fmt.Sprintf("network: {setup: [%q]}\n", host.Address)+
		policyOf("node -r greeting -e 0", "{env: {NPM_CONFIG_CAFILE: /place/host.pem}}"))
	p.push(rig.Files{
		"package.json": `{"dependencies":{"greeting":"1.0.0"}}`, ".gitignore": "node_modules\n", "host.pem": host.Certificate,
		".npmrc": fmt.Sprintf("registry=https://%[1]s/\n//%[1]s/:_authToken=${NPM_TOKEN}\n", host.Address),
		".agents/setup": "# inputs: package.json .npmrc\n" + private.ThroughProxy + "npm install --fetch-retries 0 --no-audit --no-package-lock --no-update-notifier --loglevel silly || exit\n" +
			"echo the hook has $NPM_TOKEN; cat /proc/[0-9]*/environ /etc/*.pem >~/all-that-it-saw 2>/dev/null; true\n",
	})
	p.run("true", "failed", "E401")

	p.holds(p.setSecret("NPM_TOKEN", host.Token, "--for", "setup", "--host", host.Address), "No sandbox can read it", "Every writer")
	p.run(private.ThroughProxy+`node -r greeting -e 0; echo "the run has [$NPM_TOKEN]"; grep -rq 'Bearer \*\*\*' ~/.npm; curl -sS -v https://`+host.Address+" || true",
		"succeeded", "a private greeting", "the hook has bailey-NPM_TOKEN-placeholder", "the run has []", "only the set-up hook may reach")
	p.propose("change")
	p.check("change", "passed", "a private greeting")
	p.isNowhere(host.Token)
	p.holds(p.Admin.Run("audit", "list").OK(), "secret set", "secret use", "NPM_TOKEN for the check test")

	// What the token has fetched does not outlast it.
	p.Admin.Run("secret", "remove", "demo", "NPM_TOKEN").OK()
	p.check("change", "failed", "E401")
}

func TestToolsTrustTheProxy(t *testing.T) {
	t.Parallel()
	const commit = "1111111111111111111111111111111111111111"
	served := rig.Files{
		"/hello":                          "hello from curl\n",
		"/lib.git/info/refs":              commit + "\trefs/heads/hello-from-git\n",
		"/lib.git/HEAD":                   "ref: refs/heads/hello-from-git\n",
		"/lib-1.0-py3-none-any.whl":       zipped(rig.Files{"lib-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n", "lib-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\n"}),
		"/example.com/lib/@v/v1.0.0.info": `{"Version":"v1.0.0"}`,
		"/example.com/lib/@v/v1.0.0.mod":  "module example.com/lib\n",
		"/example.com/lib/@v/v1.0.0.zip":  zipped(rig.Files{"example.com/lib@v1.0.0/hello": "hello from go\n"}),
	}
	host := private.Start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if content, ok := served[r.URL.Path]; ok {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	goroot := strings.TrimSpace(rig.Run(t, exec.Command("go", "env", "GOROOT")).OK())
	f, named := host.Forge(t), "localhost:"+host.Port
	if !strings.HasPrefix(goroot, "/usr/") {
		f.Stop()
		f.Flags = append(f.Flags, "--mount", goroot)
		f.Start()
	}
	start := func(name, policy string) *project {
		p := newProject(t, f, name, fmt.Sprintf("network: {allow: [%q, %q]}\n", host.Address, named)+policy)
		p.setSecret("TOKEN", host.Token, "--for", "runs", "--host", host.Address, "--host", named)
		return p
	}
	curl := private.ThroughProxy + `curl -fsS -H "Authorization: Bearer $TOKEN" https://` + host.Address + "/hello\n"
	// Go takes no proxy to localhost, unless the name has a final dot.
	start("demo", "").run(curl+fmt.Sprintf(`cd /tmp
		git ls-remote https://me:$TOKEN@%[1]s/lib.git
		python3 -m pip download --no-index --disable-pip-version-check https://me:$TOKEN@%[1]s/lib-1.0-py3-none-any.whl
		GOSUMDB=off GOPROXY=https://me:$TOKEN@localhost.:%[2]s %[3]s mod download example.com/lib@v1.0.0; cat ~/go/pkg/mod/example.com/lib@v1.0.0/hello`,
		host.Address, host.Port, filepath.Join(goroot, "bin/go")), "succeeded", "hello from curl", "hello-from-git", "Successfully downloaded lib", "hello from go")

	// The image is private too, and has no authorities of its own.
	r := registry.Start(t)
	image, _ := r.Push("curl:1", registry.Image{Layers: [][]byte{registry.FromHost(t, "/usr/bin/curl").Layer()}})
	r.Intercept(registry.Private("robot:quince-jelly-jar"))
	p := start("in-image", policyOf("", "{image: %q}", image))
	p.run(curl, "failed", "--for images")
	p.setSecret("PULL", "robot:quince-jelly-jar", "--for", "images", "--host", r.Host)
	p.run(curl+`echo "[$PULL]"`, "succeeded", "hello from curl", "[]")
	p.isNowhere(host.Token)
}
