package forge

import (
	"context"
	"errors"
	"fmt"

	"github.com/bailey-forge/bailey/forge/internal/accounts"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/refs"
	"golang.org/x/crypto/ssh"
)

// Verify checks a clone against its ledger, given files with the output of `forge key`.
func Verify(ctx context.Context, gitDir string, forgeKeyFiles ...string) (refs.Verified, error) {
	var trusted []ssh.PublicKey
	for _, file := range forgeKeyFiles {
		keys, err := readForgeKeys(file)
		if err != nil {
			return refs.Verified{}, err
		}
		trusted = append(trusted, keys...)
	}
	if len(trusted) == 0 {
		return refs.Verified{}, fault.New(fault.Usage, "--forge-key is missing").Hint("save the output of `bailey forge key` in a file, and give that")
	}
	return refs.Verify(ctx, gitDir, trusted...)
}

// readForgeKeys takes one key however it was saved, or several, one to a line.
func readForgeKeys(path string) (keys []ssh.PublicKey, err error) {
	saved, err := readKeyFile(path, "--forge-key")
	if err != nil {
		return nil, err
	}
	parsed, err := accounts.ParseKeys(saved)
	for _, key := range parsed {
		keys = append(keys, key.Public)
	}
	if err != nil {
		return nil, fmt.Errorf("--forge-key: %w", err)
	}
	return keys, nil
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
