package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"time"
)

// expiryMargin covers a server that still takes a token for a while after its expiry, or renews it.
const expiryMargin = 90 * 24 * time.Hour

var (
	// manualClaims is the payload of the example on jwt.io, which many manuals copy.
	manualClaims = lazily(`^\{"sub":"1234567890"(?:,"name":"John Doe")?(?:,"admin":true)?(?:,"iat":1516239022)?\}$`)
	madeUpName   = lazily(`^(?:foo|bar|baz|hello|[a-z]\w*Claim)$`)
	madeUpValue  = lazily(`^(?:[^"]|"test"|"example"|"single")*$`)
)

// isSampleJWT reports whether a value is a JSON Web Token that opens nothing, as those in tests and
// manuals are: it expired long ago, or its claims are made up.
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
	return manualClaims.compiled().Match(payload) || areMadeUp(claims)
}

// areMadeUp reports whether claims name nobody and grant nothing. An issuer or an audience can be all that a
// server checks, so it must be a placeholder, whatever stands beside it.
func areMadeUp(claims map[string]json.RawMessage) (madeUp bool) {
	for name, value := range claims {
		switch {
		case name == "iat" || name == "nbf":
		case madeUpName.compiled().MatchString(name), (name == "iss" || name == "aud") && madeUpValue.compiled().Match(value):
			madeUp = true
		default:
			return false
		}
	}
	return madeUp
}
