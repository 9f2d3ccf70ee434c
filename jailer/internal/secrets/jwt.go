package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"time"
)

// expiryMargin covers a server that still takes a token for a while after its expiry, or renews it.
const expiryMargin = 90 * 24 * time.Hour

// holderClaim is part of a claim that says whose a token is, what it grants, or when it was handed out.
var holderClaim = lazily(`(?i)sub|iat|jti|azp|id$|user|name|login|mail|acc|client|tenant|org|team|app|role|admin|scope?|perm|grant|key|token|secret|@`)

// isSampleJWT reports whether a value is a JSON Web Token that opens nothing, as those in tests and
// manuals are: it expired long ago, or it never expires and belongs to nobody.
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
	if string(claims["sub"]) == `"1234567890"` { // the example that most manuals show
		return true
	}
	for word := range bytes.SplitSeq(payload, []byte(`"`)) { // names and values, at any depth
		if holderClaim.compiled().Match(word) || looksRandom(word) {
			return false
		}
	}
	return true
}
