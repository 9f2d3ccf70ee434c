package accounts

import (
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/bailey-forge/bailey/internal/fault"
)

func TestAnAuditLineGoesOnlyWhenOldAndFarBehind(t *testing.T) {
	s, ctx := team(t), t.Context()
	oldestAfterAChange := func(edit string, args ...any) int {
		must(s.db.ExecContext(ctx, edit, args...))
		_, _, err := s.Tokens.AddToken(ctx, Token{Kind: APIToken, Actor: "admin", Expires: time.Now().Add(time.Hour)})
		check(err)
		return must(readOne(ctx, s.database, scanValue[int], "SELECT min(seq) FROM audit"))
	}
	equal(t, oldestAfterAChange("UPDATE audit SET time = 0 WHERE seq = 1"), 1)
	equal(t, oldestAfterAChange("UPDATE audit SET seq = seq + ? WHERE seq > 2", keepAuditLines), 2)
	equal(t, oldestAfterAChange("UPDATE audit SET time = 0"), keepAuditLines+3)
}

func TestTokensAreMadeAtALimitedPace(t *testing.T) {
	s, token := team(t), Token{Kind: LoginLink, Actor: "admin"}
	s.tokenPaces.Store(token.Actor, rate.NewLimiter(0, 1))
	_, _, err := s.Tokens.AddToken(t.Context(), token)
	check(err)
	_, _, err = s.Tokens.AddToken(t.Context(), token)
	refused(t, err, fault.Limit, "one new token a second")
}
