package roles

import (
	"maps"

	"golang.org/x/crypto/ssh"
)

func init() {
	agentsKeepers, placesKeepers := []string{admin, writer}, []string{admin, maintainer, agent}
	maps.Copy(rows, map[string]row{
		"whoami":    {allowed: everyone, args: fixed()},
		"forge key": {allowed: everyone, args: fixed()},

		"user add":     {allowed: admins, args: func(w *world, _ string) []string { return []string{w.fresh("user"), "--key", w.newKey()} }},
		"user list":    {allowed: humans, args: fixed()},
		"user disable": {allowed: admins, args: newUser},
		"user enable":  {allowed: admins, args: newUser},

		"agent add":     {allowed: humans, args: func(w *world, _ string) []string { return []string{w.fresh("agent")} }},
		"agent list":    {allowed: humans, args: fixed()},
		"agent disable": {allowed: agentsKeepers, args: newAgent},
		"agent enable":  {allowed: agentsKeepers, args: fixed(agent)},

		"key add":    {allowed: agentsKeepers, args: func(w *world, _ string) []string { return []string{agent, "--key", w.newKey()} }},
		"key list":   {allowed: []string{admin, writer, agent}, args: fixed(agent)},
		"key remove": {allowed: agentsKeepers, args: spareKey},

		"repo create":  {allowed: humans, args: func(w *world, _ string) []string { return []string{w.fresh("repo")} }},
		"repo list":    {allowed: everyone, args: fixed()},
		"repo show":    {allowed: readers, args: fixed("demo")},
		"repo log":     {allowed: readers, args: fixed("demo")},
		"repo signers": {allowed: readers, args: fixed("demo")},
		"repo grant":   {allowed: maintainers, args: fixed("demo", reader, reader)},
		"repo revoke":  {allowed: maintainers, args: fixed("demo", stranger)},
		"repo edit":    {allowed: maintainers, args: fixed("demo", "--description", "A demo")},
		"repo delete":  {allowed: maintainers, args: spareRepo},

		"push list":    {allowed: readers, args: fixed("demo")},
		"push show":    {allowed: readers, args: heldPush},
		"push diff":    {allowed: maintainers, args: heldPush},
		"push promote": {allowed: maintainers, args: heldPush},
		"push discard": {allowed: maintainers, args: heldPush},

		"place create":  {allowed: writers, args: func(w *world, _ string) []string { return []string{"demo", w.fresh("place")} }},
		"place list":    {allowed: readers, args: fixed("demo")},
		"place show":    {allowed: readers, args: openPlace},
		"place diff":    {allowed: readers, args: openPlace},
		"place promote": {allowed: maintainers, args: openPlace},
		"place discard": {allowed: placesKeepers, args: openPlace},
		"place restore": {allowed: placesKeepers, args: discardedPlace},
	})
}

func (w *world) newKey() string { return w.Stranger(w.fresh("key")).PublicKey() }

func newUser(w *world, _ string) []string { return []string{w.Human(w.fresh("user")).Name} }

func newAgent(w *world, _ string) []string {
	name := w.fresh("agent")
	w.must(writer, "agent", "add", name)
	return []string{name}
}

func spareKey(w *world, _ string) []string {
	key := w.Stranger(w.fresh("key"))
	w.must(writer, "key", "add", agent, "--key", key.PublicKey())
	return []string{agent, ssh.FingerprintSHA256(key.Signer.PublicKey())}
}

func spareRepo(w *world, _ string) []string {
	name := w.fresh("demo")
	w.must(admin, "repo", "create", name)
	w.grantRoles(name)
	return []string{name, "--yes"}
}

func heldPush(w *world, _ string) []string {
	_, result := w.push(".github/workflows")
	result.Refused("held")
	return []string{"demo", w.id(admin, "push", "list", "demo")}
}

func openPlace(w *world, _ string) []string { return []string{"demo", w.place()} }

func discardedPlace(w *world, _ string) []string {
	name := w.place()
	w.must(agent, "place", "discard", "demo", name)
	return []string{"demo", name}
}
