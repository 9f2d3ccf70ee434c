package accounts

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/bailey-forge/bailey/internal/fault"
)

// schema only ever grows at its end: a file's user_version counts the steps that it has had.
// Times are microseconds since the Unix epoch.
//
//go:embed schema/*.sql
var schema embed.FS

var migrations = func() (steps []string) {
	files, _ := schema.ReadDir("schema")
	for _, file := range files {
		step, _ := schema.ReadFile("schema/" + file.Name())
		steps = append(steps, string(step))
	}
	return steps
}()

// migrate applies the steps that the file lacks, all or none.
func (s *database) migrate(ctx context.Context, steps []string) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		version, err := scanValue[uint](tx.QueryRowContext(ctx, "PRAGMA user_version"))
		if err != nil || version == uint(len(steps)) {
			return err
		}
		if version > uint(len(steps)) {
			return tooNew(version, len(steps))
		}
		for _, step := range steps[version:] {
			if _, err := tx.ExecContext(ctx, step); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", len(steps)))
		return err
	})
}

func tooNew(version uint, known int) error {
	return fault.New(fault.Conflict, "the accounts file has format version %d, and this Bailey reads up to %d", version, known).
		Hint("run the newer Bailey that wrote it")
}
