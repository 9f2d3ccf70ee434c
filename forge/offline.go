package forge

import (
	"context"
	"errors"

	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
)

// Verify checks a clone against its ledger, given a file with the output of `forge key`.
func Verify(ctx context.Context, gitDir, forgeKeyFile string) (refs.Verified, error) {
	key, err := readPublicKey(forgeKeyFile, "--forge-key")
	if err != nil {
		return refs.Verified{}, err
	}
	return refs.Verify(ctx, gitDir, key.Public)
}

// CheckPolicy lists the mistakes in a policy file.
func CheckPolicy(path string) (policy.Mistakes, error) {
	saved, err := readFile(path, policy.MaxSize)
	if err != nil {
		return nil, fault.New(fault.NotFound, "%v", err).Hint("give the path of a policy, usually %s", policy.Path)
	}
	_, err = policy.Parse(saved)
	mistakes, _ := errors.AsType[policy.Mistakes](err)
	return mistakes, nil
}
