package previews

import (
	"testing"

	"github.com/bailey-forge/bailey/test/internal/rig"
)

func TestSecretsAreMaskedInAShellAndMissingFromCopiesAndPreviews(t *testing.T) {
	t.Parallel()
	const value = "correct-horse-battery"
	f := rig.Start(t)
	seed(f, perlPreview, "one")
	f.Admin.Run("secret", "set", "demo", "STAPLE", "--value", value, "--for", "setup", "--for", "checks", "--for", "runs", "--for", "protected").OK()
	_, _, body := f.Admin.Preview("demo", "one")
	holds(t, body, "PORT=3000")
	lacks(t, body, "STAPLE", value)

	id := startRun(f.Admin, "work", "sleep 999")
	holds(t, inShell(f.Admin, id, `echo "<$STAPLE> `+value+`"; printf corr`).OK(), "<[secret]> [secret]\ncorr")
	s := session(t, dial(t, f, f.Admin))
	must(t, s.RequestPty("xterm", 24, 80, nil))
	shown, err := s.Output("run shell demo " + id + " -- printenv STAPLE")
	must(t, err)
	holds(t, string(shown), "[secret]\r\n")
	lacks(t, f.Admin.Run("audit", "list").OK(), value)

	f.Admin.Run("run", "cancel", "demo", id).OK()
	holds(t, inShell(f.Admin, id, `echo "<$STAPLE>"`).OK(), "<>")
}
