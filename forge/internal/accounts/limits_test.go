package accounts

import (
	"testing"
	"time"

	"github.com/bailey-forge/bailey/internal/fault"
)

// upTo counts i from 1 to the first argument, for an INSERT of that many rows.
const upTo = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) "

func TestAHumanWithAllTheirModelsCanReplaceOrRemoveOne(t *testing.T) {
	s, ctx := team(t), t.Context()
	must(s.db.ExecContext(ctx, upTo+"INSERT INTO models (owner, name, kind, url, command, sealed, created) SELECT 'admin', 'model' || i, 'openai', '', 0, x'00', 0 FROM n", 99))
	add := func(owner, name string, replace bool) error {
		return s.Models.AddModel(ctx, Model{Owner: owner, Name: name, Kind: "openai", Sealed: []byte{0}}, replace)
	}
	check(add("admin", "last", false))
	for _, replace := range []bool{false, true} {
		refused(t, add("admin", "more", replace), fault.Limit, "limit of 100 models")
	}
	check(add("admin", "LAST", true))
	check(add("Reviewer", "more", false))
	check(s.Models.RemoveModel(ctx, Model{Owner: "admin", Name: "model1"}))
	check(add("admin", "more", false))
	equal(t, len(must(s.Models.Models(ctx, Actor{Name: "admin"}))), 100)
}

func TestOnlyAnActorsLiveTokensOfAKindCount(t *testing.T) {
	s, ctx, later := team(t), t.Context(), time.Now().Add(time.Hour)
	add := func(actor string, kind TokenKind) (Token, error) {
		token, _, err := s.Tokens.AddToken(ctx, Token{Kind: kind, Actor: actor, Expires: later})
		return token, err
	}
	must(s.db.ExecContext(ctx, upTo+"INSERT INTO tokens (id, hash, kind, actor, name, created, expires) SELECT 'old' || i, randomblob(32), ?, 'admin', '', 0, ? FROM n",
		999, Session, later.UnixMicro()))
	last := must(add("admin", Session))
	_, err := add("admin", Session)
	refused(t, err, fault.Limit, "limit of 1000 live tokens")
	refused(t, err, fault.Limit, "`token list --kind session`")
	must(add("Reviewer", Session))

	link := must(add("admin", LoginLink))
	_, _, err = s.Tokens.Redeem(ctx, link)
	refused(t, err, fault.Limit, "limit of 1000 live tokens")
	check(s.Tokens.RevokeToken(ctx, last))
	_, _, err = s.Tokens.Redeem(ctx, link) // which the refusal has not used up
	check(err)

	must(s.db.ExecContext(ctx, "UPDATE tokens SET expires = ? WHERE id = 'old1'", time.Now().Add(-time.Hour).UnixMicro()))
	must(add("admin", Session))
	equal(t, len(must(s.Tokens.Tokens(ctx, "admin", Session))), 1000)
}
