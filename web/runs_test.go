package web

import (
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/templates"
)

func TestAStepThatWasCutOffIsShownWithoutALink(t *testing.T) {
	v := &visit{echo: echo.New().NewContext(nil, nil)}
	step := timelineStep{RunStep: api.RunStep{Kind: "step", Name: "deploy", State: "cut-off", Command: []string{"make", "deploy"}, ExitCode: -1}}
	var row strings.Builder
	if err := templates.Render(&row, "run", "timeline-step", v.frame(view{data: step})); err != nil {
		t.Fatal(err)
	}
	if got := row.String(); !strings.Contains(got, "make deploy") || !strings.Contains(got, "cut off") || strings.Contains(got, "/steps/") || strings.Contains(got, "good") {
		t.Errorf("the row is %s", got)
	}
}
