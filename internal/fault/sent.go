package fault

// Sent is an error as one process tells it to another. It is a [Stored] without notes, so it cannot nest.
type Sent struct {
	Cause Text `json:"cause,omitempty"`
	Hint  Text `json:"hint,omitempty"`
}

// Send keeps the text of any error, with the hint and the blanks of the fault that it wraps. Nil gives the zero Sent.
func Send(err error) Sent {
	stored := Store(err)
	return Sent{stored.Cause, stored.Hint}
}

// Map returns s with each piece of its text changed, as by masking.
func (s Sent) Map(change func(string) string) Sent {
	return Sent{s.Cause.each(change), s.Hint.each(change)}
}

// Receive returns the fault, or nil if there is none. The sender is not trusted, so each piece of text goes through clean.
// A fault of more than limit bytes loses its structure: clean gets all of it as one cause, and must shorten that.
func (s Sent) Receive(limit int, clean func(string) string) error {
	switch whole := (Stored{Cause: s.Cause, Hint: s.Hint}).String(); {
	case whole == "":
		return nil
	case len(whole) > limit:
		return New(Internal, "%s", clean(whole))
	}
	s = s.Map(clean)
	return New(Internal, "%s", Stored{Cause: s.Cause}).Hint("%s", Stored{Cause: s.Hint})
}
