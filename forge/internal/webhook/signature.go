// Package webhook signs, checks and sends HTTP messages in the form of the Standard Webhooks specification.
package webhook

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

const (
	// MaxBody bounds an incoming message.
	MaxBody = 48 << 10
	// tolerance must stay under half of the hour for which a receiver remembers IDs.
	tolerance = 5 * time.Minute

	secretPrefix    = "whsec_"
	idHeader        = "Webhook-Id"
	timeHeader      = "Webhook-Timestamp"
	signatureHeader = "Webhook-Signature"
)

// ErrUnsigned also answers for an address where nothing listens, so that nobody can find out which repositories exist.
var ErrUnsigned = fault.New(fault.Denied, "the signature does not fit any trigger at this address").
	Hint("send webhook-id, webhook-timestamp and webhook-signature, signed with the secret from `trigger enable`")

// NewSecret makes a key for both ends.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

func signature(secret, id, timestamp string, body []byte) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix)) // NewSecret made it
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// Sign sets a message's three headers.
func Sign(header http.Header, secret, id string, now time.Time, body []byte) {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	header.Set(idHeader, id)
	header.Set(timeHeader, timestamp)
	header.Set(signatureHeader, signature(secret, id, timestamp, body))
}

// Verify returns the ID of a message that was signed with the secret, and lately.
func Verify(header http.Header, secret string, now time.Time, body []byte) (id string, err error) {
	id, timestamp := header.Get(idHeader), header.Get(timeHeader)
	wanted := []byte(signature(secret, id, timestamp, body))
	if id == "" || !slices.ContainsFunc(strings.Fields(header.Get(signatureHeader)), func(given string) bool { return hmac.Equal([]byte(given), wanted) }) {
		return "", ErrUnsigned
	}
	// With a dot in the ID, one signature would fit two ways of dividing the same bytes.
	if strings.Contains(id, ".") {
		return "", fault.New(fault.Invalid, "webhook-id holds a dot").Hint("use letters, digits, - and _")
	}
	if seconds, err := strconv.ParseInt(timestamp, 10, 40); err != nil || now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
		return "", fault.New(fault.Denied, "webhook-timestamp is more than %v minutes from the forge's time", tolerance.Minutes()).
			Hint("sign each message as you send it, with the seconds since 1970")
	}
	return id, nil
}
