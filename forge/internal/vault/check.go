package vault

// Check fails if the key is missing or damaged. It never makes one.
func (v *Vault) Check() error {
	_, err := v.load(false)
	return err
}
