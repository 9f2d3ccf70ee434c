package secrets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/forge/internal/host"
	"github.com/bailey-forge/bailey/internal/fault"
	"github.com/bailey-forge/bailey/internal/notice"
	"github.com/bailey-forge/bailey/jailer/policy"
	"github.com/bailey-forge/bailey/jailer/secret"
	"github.com/bailey-forge/bailey/sandbox/egress"
)

// exposure says who could read or use a secret.
func exposure(uses []secret.Use, hosts []string) string {
	byWriters := slices.ContainsFunc(uses, func(use secret.Use) bool { return use != secret.Protected && use != secret.Images })
	who, named := "Whoever can land code on a protected branch or push a tag", strings.Join(hosts, ", ")
	if byWriters {
		who = "Every writer of the repository, and each of their agents,"
	}
	switch {
	case !byWriters && !slices.Contains(uses, secret.Protected):
		return fmt.Sprintf("No sandbox can read or use it. The forge sends it only to log in to %s, and every writer can run code in the images that the policy names.", named)
	case len(hosts) > 0:
		return fmt.Sprintf("No sandbox can read it. %s could use it in any request to %s, and see the reply.", who, named)
	case byWriters:
		return who + " could read it, since their code runs with the value. So could an agent's model provider. With --host it would stay outside the sandbox."
	}
	return who + " could read it, since that code runs with the value."
}

// warnOfClosedHosts helps whoever expects a secret to open its hosts, which only the policy does.
func warnOfClosedHosts(ctx context.Context, r *host.Repo, s secret.Secret) {
	rules, err := r.Jailer.Policy(r.Git.Snapshot())
	if err != nil {
		return
	}
	open, key := rules.Network.Allow, "network.allow"
	if len(secret.List{s}.For(secret.Checks, secret.Runs, secret.Protected)) == 0 {
		if !slices.Contains(s.Uses, secret.Setup) {
			return
		}
		open, key = slices.Concat(open, rules.Network.Setup), "network.setup"
	}
	for _, name := range s.Hosts {
		if !egress.Names(open, name) {
			notice.Warn(ctx, fault.New(fault.Conflict, "the policy does not let sandboxes reach %s yet", name).Hint("add %q to %s in %s on the trunk", name, key, policy.Path))
		}
	}
}
