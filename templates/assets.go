package templates

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path"
	"slices"
	"sync"
)

const styleSheet = "bailey.css"

// Asset is a file that pages refer to.
type Asset struct {
	Type           string
	Plain, Gzipped []byte
}

type bundle struct {
	version string // a hash of every asset, so that modules can import each other by relative names
	assets  map[string]Asset
}

var assets = sync.OnceValue(func() bundle {
	content, hash := map[string][]byte{}, sha256.New()
	entries, _ := files.ReadDir("static") // embedded, so it cannot fail
	for _, entry := range entries {
		name := entry.Name()
		data, _ := files.ReadFile("static/" + name)
		hash.Write(append([]byte(name), data...))
		if path.Ext(name) == ".css" {
			name = styleSheet
		}
		content[name] = append(content[name], data...)
	}
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	b := bundle{version: hex.EncodeToString(hash.Sum(nil)[:6]), assets: map[string]Asset{}}
	zip := gzip.NewWriter(nil)
	for name, data := range content {
		var zipped bytes.Buffer
		zip.Reset(&zipped)
		_, _ = zip.Write(data)
		_ = zip.Close()
		b.assets[name] = Asset{Type: types[path.Ext(name)], Plain: data, Gzipped: zipped.Bytes()}
	}
	return b
})

// FindAsset returns the file at /static/VERSION/NAME. What it finds never changes.
func FindAsset(version, name string) (Asset, bool) {
	asset, ok := assets().assets[name]
	return asset, ok && version == assets().version
}

func assetURL(name string) string { return "/static/" + assets().version + "/" + name }

var scriptURLs = sync.OnceValue(func() (urls []string) {
	for _, name := range slices.Sorted(maps.Keys(assets().assets)) {
		if path.Ext(name) == ".js" {
			urls = append(urls, assetURL(name))
		}
	}
	return urls
})
