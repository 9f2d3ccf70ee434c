package webhook

import (
	"errors"
	"net/http"
	"testing"
	"time"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func answered(status int, retryAfter string) error {
	return failureOf(&http.Response{StatusCode: status, Header: http.Header{"Retry-After": {retryAfter}}}, noon)
}

func TestEveryFailureButGoneIsTriedForDays(t *testing.T) {
	for status := 200; status < 600; status++ {
		err := answered(status, "")
		if (err == nil) != (status < 300) || IsGone(err) != (status == http.StatusGone) {
			t.Fatalf("%d gives %v", status, err)
		}
		if err == nil || IsGone(err) {
			continue
		}
		var attempts Attempts
		var age time.Duration
		for !attempts.GiveUp(err, age) {
			delay := attempts.Delay(err)
			if delay <= 0 || delay > maxDelay {
				t.Fatalf("%d waits %v", status, delay)
			}
			age += delay
		}
		if age < 72*time.Hour || age > 73*time.Hour {
			t.Errorf("%d is given up after %v", status, age)
		}
	}
}

func TestAnOldMessageOutlastsABriefFaultAndTheForgesOwn(t *testing.T) {
	var attempts Attempts
	for tried := 1; tried <= minAttempts; tried++ {
		if got := attempts.GiveUp(answered(503, ""), 2*maxAge); got != (tried == minAttempts) {
			t.Errorf("attempt %d gives up: %v", tried, got)
		}
		attempts.Delay(nil)
	}
	if attempts.GiveUp(errors.New("the disk is full"), 2*maxAge) {
		t.Error("the forge's own trouble drops a message")
	}
}

func TestRetryAfterSetsTheDelay(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "Thu, 01 Jan 2026 13:00:00 GMT": time.Hour, "4000000000": maxRetryAfter,
		"": 0, "0": 0, "-5": 0, "soon": 0, "Thu, 01 Jan 2026 11:00:00 GMT": 0,
	} {
		got := new(Attempts).Delay(answered(http.StatusTooManyRequests, header))
		if (want > 0 && got != want) || (want == 0 && (got <= 0 || got > firstDelay)) {
			t.Errorf("%q gives %v", header, got)
		}
	}
}
