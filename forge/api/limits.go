package api

// MaxLimit is how many commits one answer has at most, whatever Limit says.
func (in CodeLog) MaxLimit() int {
	if in.Bodies {
		return 100
	}
	return 10_000
}

// MaxLimit is how many events one answer has at most, whatever Limit says.
func (EventList) MaxLimit() int { return 1000 }

// MaxLimit is how many lines one answer has at most, whatever Limit says.
func (CodeGrep) MaxLimit() int { return 5000 }
