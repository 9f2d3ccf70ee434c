package web

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/internal/text"
)

// logPartSize is how much output one request carries.
const logPartSize = 256 << 10

// logPart is what run.js appends.
type logPart struct {
	api.RunLog
	More bool `json:"more"` // can be had at once
}

func (v *visit) readLog(from int) (logPart, error) {
	log, err := call(v, api.RunLogsOp, api.RunLogs{InRun: v.inRun(), From: from, Max: logPartSize})
	log.Text = readable(log.Text)
	return logPart{RunLog: log, More: !log.Done && log.Next-from > logPartSize/2}, err
}

func sendLog(v *visit) error {
	from, _ := strconv.Atoi(v.QueryParam("from"))
	part, err := v.readLog(from)
	if err != nil {
		return err
	}
	return v.JSON(http.StatusOK, part)
}

// sendWholeLog is all that the run has printed so far.
func sendWholeLog(v *visit) (err error) {
	for part := (logPart{More: true}); part.More && err == nil; {
		if part, err = v.readLog(part.Next); err == nil {
			v.Response().Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, err = v.Response().Write([]byte(part.Text))
		}
	}
	return err
}

var terminalControl = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// readable drops a program's colours and cursor movements, and shows its other control characters.
func readable(output string) string {
	return text.Block(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(terminalControl.ReplaceAllString(output, "")))
}
