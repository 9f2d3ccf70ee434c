package rig

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// Operations names, in order, every operation that the forge's OpenAPI file describes.
func (f *Forge) Operations() (names []string) {
	f.t.Helper()
	answer, err := http.Get("http://" + f.HTTP + "/api/v1/openapi.json")
	if err != nil {
		f.t.Fatal(err)
	}
	defer answer.Body.Close()
	defer http.DefaultClient.CloseIdleConnections()
	var described struct{ Paths map[string]json.RawMessage }
	if err := json.NewDecoder(answer.Body).Decode(&described); err != nil {
		f.t.Fatal(err)
	}
	for path := range described.Paths {
		names = append(names, strings.ReplaceAll(strings.TrimPrefix(path, "/api/v1/"), "/", " "))
	}
	slices.Sort(names)
	return names
}
