// Package code tests reading a repository without cloning it.
package code

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestScripts(t *testing.T) { rig.Scripts(t, nil) }
