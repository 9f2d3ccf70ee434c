package webhook

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	firstDelay = time.Second
	maxDelay   = 15 * time.Minute
	// maxRetryAfter keeps one mistaken header from silencing a webhook for good.
	maxRetryAfter = 24 * time.Hour

	// A message is given up once it is older than maxAge and has failed minAttempts times. The age bounds how
	// long it holds up those behind it. The attempts keep one brief fault from losing a backlog.
	maxAge      = 3 * 24 * time.Hour
	minAttempts = 10
)

// Failure is an attempt that the receiver did not take, as opposed to one that the forge could not make.
type Failure struct {
	Gone       bool          // it wants no more messages
	RetryAfter time.Duration // how long it asked to be left alone
	cause      *fault.Error
}

func (f *Failure) Error() string { return f.cause.Error() }
func (f *Failure) Unwrap() error { return f.cause }

// IsGone reports whether the receiver has asked for no more messages.
func IsGone(err error) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && failure.Gone
}

// failureOf is nil for an answer that means success.
func failureOf(reply *http.Response, now time.Time) error {
	status := reply.StatusCode
	failure := &Failure{RetryAfter: retryAfter(reply.Header.Get("Retry-After"), now)}
	switch {
	case status/100 == 2:
		return nil
	case status == http.StatusGone:
		failure.Gone = true
		failure.cause = fault.New(fault.Conflict, "the receiver answered HTTP 410 Gone, so nothing more is sent; to start again, remove the webhook and add it anew")
	case status/100 == 3:
		failure.cause = fault.New(fault.Conflict, "the receiver redirects (HTTP %d), which is not followed", status).Hint("add the address that it leads to")
	case failure.RetryAfter > 0:
		failure.cause = fault.New(fault.Conflict, "the receiver answered HTTP %d, and asked for a pause of %v", status, failure.RetryAfter)
	default:
		failure.cause = fault.New(fault.Conflict, "the receiver answered HTTP %d", status)
	}
	return failure
}

// retryAfter reads the header's two forms, seconds and a date. Anything else asks for no pause.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now).Round(time.Second), 0), maxRetryAfter)
	}
	return 0
}

// Attempts counts the failures of one message. The zero value has seen none.
type Attempts struct{ failed int }

// Delay notes a failure, and returns how long to wait before the next attempt.
func (a *Attempts) Delay(err error) time.Duration {
	delay := maxDelay
	if a.failed < minAttempts {
		delay = min(firstDelay<<a.failed, maxDelay)
	}
	a.failed++
	delay -= rand.N(delay / 10) // so that webhooks which failed together do not return together
	if failure, ok := errors.AsType[*Failure](err); ok {
		return max(delay, failure.RetryAfter)
	}
	return delay
}

// GiveUp reports whether to drop a message of that age, whose latest attempt ended in err.
func (a *Attempts) GiveUp(err error, age time.Duration) bool {
	failure, ok := errors.AsType[*Failure](err)
	return ok && !failure.Gone && age > maxAge && a.failed+1 >= minAttempts
}
