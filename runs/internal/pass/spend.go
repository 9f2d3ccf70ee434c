package pass

import "context"

// recoverSpend adds the calls that were billed just before a crash, and that no record of the run has.
func (p *Pass) recoverSpend(ctx context.Context) error {
	if p.provider.Billing == nil {
		return nil
	}
	billed, err := p.provider.Billing.Total(ctx)
	if err != nil {
		return err
	}
	p.chain.Lock()
	defer p.chain.Unlock()
	if billed.Total() > p.run.Usage.Tokens.Total() {
		p.run.Usage.Tokens = billed
	}
	return nil
}
