// Package spine tests the main job: agents push, the Jailer judges, a human promotes.
package spine

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestScripts(t *testing.T) { rig.Scripts(t, nil) }
