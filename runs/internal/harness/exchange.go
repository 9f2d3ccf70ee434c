package harness

import "slices"

// An Exchange is one call that a command with no harness makes to a model. Its reply is written to it, at any time.
type Exchange struct {
	modelReply
	sent    []Entry // what the call has added to its conversation
	results []Entry // of the reply's own calls
}

// NewExchange returns nil unless the request asks for a model's reply.
func NewExchange(path string, body []byte) *Exchange {
	call := parseCall(path, body)
	if call == nil {
		return nil
	}
	return &Exchange{sent: call.latest()}
}

// TakeResults keeps what a later call says that this one's tools returned.
func (x *Exchange) TakeResults(later *Exchange) {
	if len(x.results) == 0 {
		said, _ := x.entries()
		x.results = resultsOf(said, later.sent)
	}
}

// Turn returns the prompts, the reply and the results, or nil if the model has said nothing.
// waits means that the reply calls tools, and no later call has had their results.
func (x *Exchange) Turn() (entries []Entry, waits bool) {
	said, _ := x.entries()
	if len(said) == 0 {
		return nil, false
	}
	return slices.Concat(only(User, x.sent), said, x.results), len(x.results) == 0 && len(only(Call, said)) > 0
}

// Calls lists the tools that the reply calls, once it is whole. It also serves for an Exchange that was made without a request.
func (x *Exchange) Calls() []Entry {
	if said, ended := x.entries(); ended {
		return only(Call, said)
	}
	return nil
}
