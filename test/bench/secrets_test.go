package bench

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/proof"
	"github.com/bailey-forge/bailey/test/internal/private"
	"github.com/bailey-forge/bailey/test/internal/rig"
)

func BenchmarkDownloadWithASecret(b *testing.B) {
	content := make([]byte, 100_000_000)
	rand.Read(content)
	host := private.Start(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "package.tgz", time.Time{}, bytes.NewReader(content))
	}))
	f := host.Forge(b)
	for _, repo := range []string{"plain", "secret"} {
		f.Seed(repo, rig.Files{"host.pem": host.Certificate, ".bailey/policy.yaml": fmt.Sprintf("network: {allow: [%q]}\n", host.Address)})
	}
	f.Admin.Run("secret", "set", "secret", "TOKEN", "--value", host.Token, "--for", "runs", "--host", host.Address).OK()
	download := func(repo, flags, path string) time.Duration {
		script := private.ThroughProxy + "curl -fsS -o /dev/null -w '%{time_total}\\n' " + flags + " https://" + host.Address + path
		out := f.Admin.Run("run", "start", repo, "work", "--wait", "--", "sh", "-ec", script).OK()
		seconds, err := strconv.ParseFloat(strings.Fields(out)[0], 64)
		if err != nil {
			b.Fatal(out)
		}
		return time.Duration(seconds * float64(time.Second))
	}
	var plain, secret []time.Duration
	for b.Loop() {
		for range 9 {
			plain = append(plain, download("plain", "--cacert host.pem", "/public/package.tgz"))
			secret = append(secret, download("secret", `-H "Authorization: Bearer $TOKEN"`, "/package.tgz"))
		}
	}
	b.ReportMetric(proof.Median(secret), "ms/download")
	b.ReportMetric(proof.Median(secret)/proof.Median(plain), "x-plain-proxy")
}
