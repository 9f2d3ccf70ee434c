package describe

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/command"
)

// The parts of OpenAPI 3.1 that are needed here.
type (
	document struct {
		OpenAPI    string                `json:"openapi"`
		Info       info                  `json:"info"`
		Servers    []server              `json:"servers"`
		Security   []map[string][]string `json:"security"`
		Paths      map[string]pathItem   `json:"paths"`
		Components struct {
			Schemas         components        `json:"schemas"`
			SecuritySchemes map[string]scheme `json:"securitySchemes"`
		} `json:"components"`
	}
	info struct {
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
	}
	server struct {
		URL string `json:"url"`
	}
	scheme struct {
		Type   string `json:"type"`
		Scheme string `json:"scheme"`
	}
	pathItem struct {
		Post operation `json:"post"`
	}
	operation struct {
		ID          string          `json:"operationId"`
		Tags        []string        `json:"tags"`
		Summary     string          `json:"summary"`
		Description string          `json:"description,omitempty"`
		RequestBody body            `json:"requestBody"`
		Responses   map[string]body `json:"responses"`
	}
	body struct {
		Description string             `json:"description,omitempty"`
		Required    bool               `json:"required,omitempty"`
		Headers     map[string]content `json:"headers,omitempty"`
		Content     map[string]content `json:"content"`
	}
	content struct {
		Description string  `json:"description,omitempty"`
		Schema      *schema `json:"schema"`
	}
)

// What the JSON API and its description must agree on.
const (
	Prefix           = "/api/v1/"
	NextOffsetHeader = "Bailey-Next-Offset"
	WarningHeader    = "Bailey-Warning"
)

// Failure is the body of every answer but 200.
type Failure struct {
	Error command.Problem `json:"error"`
}

// OpenAPI describes the JSON API of the forge at url.
func OpenAPI(operations []command.Signature, url string) ([]byte, error) {
	const mediaType = "application/json"
	doc := document{
		OpenAPI: "3.1.0", Servers: []server{{url}}, Security: []map[string][]string{{"token": {}}}, Paths: map[string]pathItem{},
		Info: info{Title: "Bailey", Version: "1", Description: "Every command of the forge. Get a token with `bailey token create NAME`."},
	}
	named := components{}
	doc.Components.Schemas, doc.Components.SecuritySchemes = named, map[string]scheme{"token": {Type: "http", Scheme: "bearer"}}
	failure := body{Description: "Refused or failed", Content: map[string]content{mediaType: {Schema: named.of(reflect.TypeFor[Failure]())}}}
	for _, sig := range operations {
		input := Input(sig)
		done := body{Description: "Done", Content: map[string]content{
			mediaType: {Schema: named.of(sig.Output)}, "text/plain": {Schema: &schema{Type: "string"}},
		}}
		done.Headers = map[string]content{WarningHeader: {"Why the answer is partial, and how to get the rest", &schema{Type: "string"}}}
		if sig.Paged() {
			done.Headers[NextOffsetHeader] = content{"The offset of the next page, when this one is full", &schema{Type: "integer"}}
		}
		doc.Paths[Prefix+strings.ReplaceAll(sig.Name, " ", "/")] = pathItem{operation{
			ID: camel(strings.ReplaceAll(sig.Name, " ", "-")), Tags: strings.Fields(sig.Name)[:1], Summary: sig.Summary, Description: sig.Details,
			RequestBody: body{Required: len(input.Required) > 0, Content: map[string]content{mediaType: {Schema: input}}},
			Responses:   map[string]body{"200": done, "default": failure},
		}}
	}
	return json.MarshalIndent(doc, "", "  ")
}
