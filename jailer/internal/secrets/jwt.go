package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"time"
)

// expiryMargin covers a server that still takes a token for a while after its expiry, or renews it.
const expiryMargin = 90 * 24 * time.Hour

// sampleClaims are the whole payloads of the tokens that manuals and tests show: the example of jwt.io, and claims named foo and the like.
var sampleClaims = lazily(`^\{(?:"sub":"1234567890"(?:,"name":"John Doe")?(?:,"admin":true)?(?:,"iat":1516239022)?|` +
	`(?:"(?:foo|bar|baz|hello)":"[a-z]{1,8}",?|"(?:aud|iss)":"(?:test|example)",?)+)\}$`)

// isSampleJWT reports whether a value is a JSON Web Token that opens nothing, as those in tests and
// manuals are: it expired long ago, or it is a well-known sample.
func isSampleJWT(value []byte) bool {
	parts := bytes.Split(value, []byte("."))
	if len(parts) != 3 || !bytes.HasPrefix(value, []byte("ey")) {
		return false
	}
	payload, err := base64.RawURLEncoding.AppendDecode(nil, bytes.TrimRight(parts[1], "="))
	var claims map[string]json.RawMessage
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return false
	}
	if written, expires := claims["exp"]; expires {
		var seconds float64
		// Some issuers write 0 or -1 for "never".
		return json.Unmarshal(written, &seconds) == nil && seconds > 0 && seconds < float64(time.Now().Add(-expiryMargin).Unix())
	}
	return sampleClaims.compiled().Match(payload)
}
