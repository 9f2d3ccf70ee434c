package accounts

import (
	"context"
	"database/sql"
	"errors"
)

// AuditRotation logs, in the accounts file of a stopped forge, that the forge is taking a new key.
func AuditRotation(ctx context.Context, path, fingerprint string) error {
	s, err := Open(ctx, path)
	if err != nil {
		return err
	}
	err = s.write(ctx, func(tx *sql.Tx) error { return audit(ctx, tx, "rotate-key", "forge", fingerprint) })
	return errors.Join(err, s.Close())
}
