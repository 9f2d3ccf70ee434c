package secrets

import (
	"bytes"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"testing"

	"github.com/zricethezav/gitleaks/v8/detect"
)

func benchmarkScan(b *testing.B, text []byte) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Scan(b.Context(), "a.go", text); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSource(b *testing.B) {
	source, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src/net/http/server.go"))
	if err != nil {
		b.Fatal(err)
	}
	for name, text := range map[string][]byte{"1KB": source[20_000:21_000], "100KB": source[:100_000]} {
		b.Run(name+"/bailey", func(b *testing.B) { benchmarkScan(b, text) })
		b.Run(name+"/gitleaks", func(b *testing.B) {
			detector := gitleaks()
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				detector.DetectBytes(text)
			}
		})
	}
}

// BenchmarkHostileLine shows linear time: the rate is the same at both sizes.
func BenchmarkHostileLine(b *testing.B) {
	var keywords []byte
	for _, r := range tunedRules().rules {
		for _, word := range r.Keywords {
			keywords = append(keywords, word+" "...)
		}
	}
	for name, unit := range map[string][]byte{
		"keywords": keywords,
		"key":      []byte("key"),
		"curl":     []byte("curl "),
		"begin":    []byte("-----BEGIN " + "PRIVATE KEY "),
		"allowed":  []byte("api_key_id=" + draw(1, alphanumeric, 32) + " "),
		"base64":   []byte("dGFzayBrZXlzLiB0b2tlbiBrZXkg "),
	} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) { benchmarkScan(b, bytes.Repeat(unit, size/len(unit))) })
		}
	}
}

func BenchmarkLoadRules(b *testing.B) {
	b.Run("bailey", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			loadRules(tune)
		}
	})
	b.Run("gitleaks", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := detect.NewDetectorDefaultConfig(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
