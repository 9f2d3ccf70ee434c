package gateway

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"math"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Outage is a failure of the provider that is likely to pass, such as an overload or a dropped connection.
type Outage struct {
	Cause      error
	RetryAfter time.Duration // zero if the provider named no time
}

func (o *Outage) Error() string { return o.Cause.Error() }
func (o *Outage) Unwrap() error { return o.Cause }

const statusOverloaded = 529 // Anthropic's

var (
	transientStatuses = []int{http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout, statusOverloaded}
	// transientCodes stand in for a status once a stream has begun.
	transientCodes = []string{"overloaded_error", "rate_limit_error", "api_error", "server_error", "rate_limit_exceeded", "server_is_overloaded", "slow_down"}
	// quotaCodes come with a 429, but mean that the account is used up.
	quotaCodes = []string{"insufficient_quota", "credit_balance_exhausted", "usage_limit_reached", "usage_not_included"}
)

// providerError is the object under the key "error" in any of the APIs.
type providerError struct {
	Type    string          `json:"type"`
	Code    json.RawMessage `json:"code,omitempty"` // a word, or from some servers a status
	Message string          `json:"message"`
}

func (e providerError) code() string { return strings.Trim(string(e.Code), `"`) }

func (e providerError) isOneOf(codes []string) bool {
	return slices.Contains(codes, e.Type) || slices.Contains(codes, e.code())
}

func (e providerError) transient() bool {
	status, _ := strconv.Atoi(e.code())
	return e.isOneOf(transientCodes) || slices.Contains(transientStatuses, status)
}

// transientReply reports whether waiting may cure an error that has a status.
func transientReply(reply *http.Response, body []byte) bool {
	var said struct{ Error providerError }
	_ = json.Unmarshal(body, &said) // a load balancer answers in HTML
	return slices.Contains(transientStatuses, reply.StatusCode) && !said.Error.isOneOf(quotaCodes) && reply.Header.Get("X-Should-Retry") != "false"
}

// retryAfter reads the header, which holds seconds or a date.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// neverConnected reports whether an error is what a mistyped URL would give.
func neverConnected(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op != "read" && op.Op != "write" || errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError))
}
