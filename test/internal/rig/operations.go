package rig

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// OpenAPI reads the forge's description of its API into a struct.
func (f *Forge) OpenAPI(into any) {
	f.t.Helper()
	answer, err := http.Get("http://" + f.HTTP + "/api/v1/openapi.json")
	if err != nil {
		f.t.Fatal(err)
	}
	defer http.DefaultClient.CloseIdleConnections()
	defer answer.Body.Close()
	if err := json.NewDecoder(answer.Body).Decode(into); err != nil {
		f.t.Fatal(err)
	}
}

// Operations names, in order, every operation that the forge's OpenAPI file describes.
func (f *Forge) Operations() (names []string) {
	f.t.Helper()
	var described struct{ Paths map[string]json.RawMessage }
	f.OpenAPI(&described)
	for path := range described.Paths {
		names = append(names, strings.ReplaceAll(strings.TrimPrefix(path, "/api/v1/"), "/", " "))
	}
	slices.Sort(names)
	return names
}
