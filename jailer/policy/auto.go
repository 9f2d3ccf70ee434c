package policy

// HasAutoPaths reports whether anything at all may be promoted unattended.
func (p *Policy) HasAutoPaths() bool { return len(p.Promotion.autoPaths) > 0 }
