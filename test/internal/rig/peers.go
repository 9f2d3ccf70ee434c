package rig

// Introduce has the forge pin another as its peer.
func (f *Forge) Introduce(name string, other *Forge, flags ...string) {
	f.t.Helper()
	f.Admin.Run(append([]string{"peer", "add", name, "ssh://" + other.SSH, "--key", other.Admin.Run("forge", "key").OK()}, flags...)...).OK()
}
