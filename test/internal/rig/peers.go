package rig

// Introduce has the forge pin another as its peer.
func (f *Forge) Introduce(name string, other *Forge) {
	f.t.Helper()
	f.Admin.Run("peer", "add", name, "ssh://"+other.SSH, "--key", other.Admin.Run("forge", "key").OK()).OK()
}
