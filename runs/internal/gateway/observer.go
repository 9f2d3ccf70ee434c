package gateway

import "io"

// A Transcript follows a run's calls.
type Transcript interface {
	// Observe is given each request as its reply begins. It may return nil.
	Observe(path string, body []byte) Observer
	// Close comes when the gateway has ended every call.
	Close()
}

// An Observer is written a successful reply, each part before the run gets it. That may hold the provider's key.
type Observer interface {
	io.Writer
	// End comes last. scrub takes the key out of a text.
	End(cost Tokens, scrub func(string) string)
}

// beginObserving returns the function that ends it.
func (x *exchange) beginObserving() (end func()) {
	if x.transcript != nil {
		x.observer = x.transcript.Observe("/v1"+x.path, x.body)
	}
	return func() {
		if token := x.token; x.observer != nil {
			x.observer.End(x.priced(x.meter.final(len(x.body))), func(text string) string { return scrubbed(text, token) })
		}
	}
}
