package accounts

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
)

// Continues reports whether the accounts at later are those at earlier, as they were then or have become since.
func Continues(ctx context.Context, earlier, later string) (continues bool, err error) {
	const selectLine = "SELECT seq, time, actor, credential, action, subject, detail FROM audit "
	var last, same []Event
	err = readOnly(earlier, func(s *database) (err error) {
		last, err = readAll(ctx, s, scanEvent, selectLine+"ORDER BY seq DESC LIMIT 1")
		return err
	})
	if err != nil || len(last) == 0 {
		return false, err
	}
	err = readOnly(later, func(s *database) (err error) {
		same, err = readAll(ctx, s, scanEvent, selectLine+"WHERE seq = ?", last[0].Seq)
		return err
	})
	return len(same) == 1 && same[0] == last[0], err
}

// revocations take from the main accounts each right that the later ones lack. They give none.
// A repository is known by its folder, which outlasts a rename. One that has been deleted since keeps its grants.
var revocations = []string{
	"UPDATE main.actors SET disabled = 1 WHERE name IN (SELECT name FROM later.actors WHERE disabled)",
	"UPDATE main.actors SET admin = 0 WHERE name IN (SELECT name FROM later.actors WHERE NOT admin)",
	"UPDATE main.repos SET public = 0 WHERE dir IN (SELECT dir FROM later.repos WHERE NOT public)",
	dropMissing("keys", "fingerprint, actor"),
	dropMissing("tokens", "id"),
	dropMissing("identities", "issuer, subject, actor"),
	dropMissing("members", "group_name, actor"),
	dropMissing("model_shares", "model, actor"),
	dropMissing("peers", "name, public"),
	dropMissing("repo_grants", "repo, reader") + " AND repo IN (SELECT dir FROM later.repos) AND reader IN (SELECT dir FROM later.repos)",
	lowerRoles("grants", "actor", "name"),
	lowerRoles("shares", "peer", "name"),
	lowerRoles("group_grants", "group_name", "dir"),
}

func dropMissing(table, columns string) string {
	return fmt.Sprintf("DELETE FROM main.%[1]s WHERE (%[2]s) NOT IN (SELECT %[2]s FROM later.%[1]s)", table, columns)
}

// lowerRoles is for a table that gives a holder a role in a repository, which it names by repoColumn.
func lowerRoles(table, holder, repoColumn string) string {
	laterRepo := fmt.Sprintf("(SELECT l.%[1]s FROM later.repos l JOIN main.repos m USING (dir) WHERE m.%[1]s = old.repo)", repoColumn)
	laterRole := fmt.Sprintf("(SELECT role FROM later.%[1]s l WHERE l.%[2]s = old.%[2]s AND l.repo = %[3]s)", table, holder, laterRepo)
	return fmt.Sprintf(`
		DELETE FROM main.%[1]s AS old WHERE %[2]s IS NOT NULL AND %[3]s IS NULL;
		UPDATE main.%[1]s AS old SET role = %[3]s WHERE %[3]s = '%[4]s' OR (%[3]s = '%[5]s' AND role <> '%[4]s')`,
		table, laterRepo, laterRole, Reader, Writer)
}

// KeepRevocations repeats, in restored accounts that no forge is using, what later ones have revoked. It leaves those unchanged.
func KeepRevocations(ctx context.Context, restored, later string) (err error) {
	copied := restored + ".later" // so that both can be brought to the same version
	if err := Copy(ctx, later, copied); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.Remove(copied)) }()
	upgraded, err := Open(ctx, copied)
	if err != nil {
		return err
	}
	if err := upgraded.Close(); err != nil {
		return err
	}
	s, err := Open(ctx, restored)
	if err != nil {
		return err
	}
	return errors.Join(s.Audit.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, "ATTACH ? AS later", copied); err != nil {
			return err
		}
		for _, statement := range revocations {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}), s.Close())
}
