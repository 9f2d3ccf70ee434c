package command

// Page is a command's help, for those who lay it out themselves.
type Page struct {
	Topic
	Details    string
	Parameters []Parameter
}

// Parameter is an argument or a flag.
type Parameter struct {
	Flag           string // such as --state; empty for an argument
	Synopsis, Help string
}

// Page describes the operation.
func (s Signature) Page() Page {
	page := Page{Topic: Topic{s.Name, s.args(), s.Summary}, Details: s.Details}
	for _, p := range s.Params {
		parameter := Parameter{Synopsis: p.synopsis(), Help: p.description()}
		if p.Source == Flag {
			parameter.Flag = p.label()
		}
		page.Parameters = append(page.Parameters, parameter)
	}
	return page
}
