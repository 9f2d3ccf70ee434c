package forge

import (
	"fmt"
	"net"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Welcome says where the forge is, and what to type next.
func (f *Forge) Welcome() string {
	var out strings.Builder
	web := f.HTTPURL()
	if f.config.URL != "" {
		web += "  (listening on " + f.httpListener.Addr().String() + ")"
	}
	fmt.Fprintf(&out, "Bailey is running.\n\n  ssh   %s  (host key %s)\n  http  %s\n  data  %s\n",
		f.SSHURL(), ssh.FingerprintSHA256(f.hostKey.PublicKey()), web, f.config.Data)
	if first := f.firstAdmin; first.MadeKey {
		fmt.Fprintf(&out, "  admin %s, with a new key, %s\n", first.Name, first.KeyFile)
	} else if first.Name != "" {
		fmt.Fprintf(&out, "  admin %s, with the key %s\n", first.Name, first.KeyFile)
	}
	host, port, _ := net.SplitHostPort(f.sshAddress())
	fmt.Fprintf(&out, `
Next, in another terminal and inside a git repository:

  %[1]s repo create demo
  git push %[2]s/demo HEAD
  ssh-keygen -t ed25519 -N '' -f ~/.ssh/agent-1
  %[1]s agent add agent-1 --key - < ~/.ssh/agent-1.pub
  %[1]s repo grant demo agent-1 writer
  %[1]s help

To sign in with a browser, open the link that this prints:

  %[1]s login
`, fmt.Sprintf("ssh -p %s git@%s", port, host), f.SSHURL())
	return out.String()
}
