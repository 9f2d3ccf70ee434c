package accounts

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAnUpgradeTiesEarlierTokensToTheirKeys(t *testing.T) {
	ctx := t.Context()
	old := &database{db: must(sql.Open("sqlite", dataSource(filepath.Join(t.TempDir(), File))))}
	defer old.db.Close()
	step := slices.IndexFunc(migrations, func(step string) bool { return strings.Contains(step, "tokens_by_key") })
	must(old.db.ExecContext(ctx, strings.Join(migrations[:step], "\n")+`
		INSERT INTO actors (name, kind, admin, created, signing_key) VALUES ('dev', 'human', 0, 0, x'');
		INSERT INTO keys (fingerprint, actor, public, comment, added) VALUES ('SHA256:a', 'dev', x'', '', 0);
		INSERT INTO tokens (id, hash, kind, actor, name, created, expires) VALUES
			('direct', x'01', 'api', 'dev', '', 0, 0), ('linked', x'02', 'session', 'dev', '', 0, 0), ('other', x'03', 'api', 'dev', '', 0, 0);
		INSERT INTO audit (time, actor, credential, action, subject, detail) VALUES
			(0, 'dev', 'SHA256:a', 'token create', 'dev', 'api direct'), (0, 'dev', 'SHA256:a', 'token create', 'dev', 'link used'),
			(0, 'dev', 'token:used', 'token create', 'dev', 'session linked'), (0, 'dev', 'SHA256:b', 'token create', 'dev', 'api other');
		`+migrations[step]+"DELETE FROM keys"))
	equal(t, must(scanValue[string](old.db.QueryRowContext(ctx, "SELECT group_concat(id) FROM tokens"))), "other")
}
