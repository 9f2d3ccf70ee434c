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
	More bool `json:"more"` // more output is ready to be fetched
}

func readLog(v *visit, from int) (logPart, error) {
	log, err := call(v, api.RunLogsOp, api.RunLogs{InRun: inRun(v), From: from, Max: logPartSize, Attempt: v.number("attempt")})
	log.Text = plainText(log.Text)
	return logPart{RunLog: log, More: !log.Done && log.Next-from > logPartSize/2}, err
}

func sendLog(v *visit) error {
	from, _ := strconv.Atoi(v.query("from"))
	part, err := readLog(v, from)
	if err != nil {
		return err
	}
	return v.echo.JSON(http.StatusOK, part)
}

// sendWholeLog is all that the run has printed so far.
func sendWholeLog(v *visit) (err error) {
	for part := (logPart{More: true}); part.More && err == nil; {
		if part, err = readLog(v, part.Next); err == nil {
			v.response.Header().Set("Content-Type", "text/plain; charset=utf-8")
			_, err = v.response.Write([]byte(part.Text))
		}
	}
	return err
}

var terminalControl = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// plainText drops a program's colours and cursor movements, and shows its other control characters.
func plainText(output string) string {
	return text.Block(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(terminalControl.ReplaceAllString(output, "")))
}
