package web

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bailey-forge/bailey/forge/api"
	"github.com/bailey-forge/bailey/web/internal/terminal"
)

// checkPartSize is how much of a check's output one page shows.
const checkPartSize = 512 << 10

// failureWords are how common compilers and test runners mark a failure.
var failureWords = regexp.MustCompile(`\b(FAIL|FAILED|ERROR)\b|(^|\s)(panic:|fatal:|[Ee]rror[:\[]|not ok |Traceback )`)

func checkRoutes(_, repo routes) {
	repo.get("/check", showCheck)
	repo.get("/check.txt", sendCheckText)
}

type checkPage struct {
	api.CheckLog
	Lines          [][]terminal.Span
	Failure        int    // the line that the page opens at, or -1
	Earlier, Later string // links to the other parts of a long output
}

func readCheck(v *visit, from, limit int) (api.CheckLog, error) {
	return call(v, api.CheckLogsOp, api.CheckLogs{InPlace: api.InPlace{InRepo: v.inRepo(), Place: v.query("place")}, Name: v.query("name"), From: from, Max: limit})
}

func showCheck(v *visit) error {
	from, err := strconv.Atoi(v.query("from"))
	if err != nil || from < 0 {
		if from, err = firstPartToShow(v); err != nil {
			return err
		}
	}
	log, err := readCheck(v, from, checkPartSize)
	if err != nil {
		return err
	}
	page := checkPage{CheckLog: log, Lines: terminal.Lines(log.Text), Failure: -1}
	if log.State == "failed" {
		if page.Failure = firstFailure(page.Lines); page.Failure < 0 && log.Done {
			page.Failure = len(page.Lines) - 1
		}
	}
	if from > 0 {
		page.Earlier = v.withQuery("from", strconv.Itoa(max(from-checkPartSize, 0)))
	}
	if log.Next < log.Size {
		page.Later = v.withQuery("from", strconv.Itoa(log.Next))
	}
	return v.render(view{page: "check", title: log.Name + " of " + log.Place, tab: "places", data: page})
}

// firstPartToShow is the offset of the part that has the first failure, or else of the last part.
func firstPartToShow(v *visit) (int, error) {
	log, err := readCheck(v, 0, 1)
	last := max(log.Size-checkPartSize, 0)
	for from := 0; err == nil && log.State == "failed" && from < last; from += checkPartSize {
		if log, err = readCheck(v, from, checkPartSize); firstFailure(terminal.Lines(log.Text)) >= 0 {
			return from, err
		}
	}
	return last, err
}

func firstFailure(lines [][]terminal.Span) int {
	return slices.IndexFunc(lines, func(spans []terminal.Span) bool {
		var line strings.Builder
		for _, span := range spans {
			line.WriteString(span.Text)
		}
		return failureWords.MatchString(line.String())
	})
}

// sendCheckText is all that the check has printed so far.
func sendCheckText(v *visit) error {
	for from := 0; ; {
		log, err := readCheck(v, from, checkPartSize)
		if err != nil {
			return err
		}
		if end := strings.LastIndexByte(log.Text, '\n') + 1; end > 0 && log.Next < log.Size { // so that no character or colour is cut in two
			log.Text, log.Next = log.Text[:end], from+end
		}
		v.response.Header().Set("Content-Type", "text/plain; charset=utf-8")
		if _, err := v.response.Write([]byte(plainText(log.Text))); err != nil || log.Next >= log.Size {
			return err
		}
		from = log.Next
	}
}

// Excerpt is the few lines of a check's output that begin at its first failure, or else the last few.
func (*placePage) Excerpt(c api.Check) string {
	const length, before = 12, 2
	lines := strings.Split(strings.TrimRight(plainText(c.Output), "\n"), "\n")
	start := len(lines) - length
	if failure := slices.IndexFunc(lines, failureWords.MatchString); failure >= 0 && c.State == "failed" {
		start = min(start, failure-before)
	}
	start = max(start, 0)
	return strings.Join(lines[start:min(start+length, len(lines))], "\n")
}
