package egress

import "strings"

// Authorization is the header that a credential goes in, unless it names another.
const Authorization = "Authorization"

// Password returns what follows the user's name in a value of the form USER:PASSWORD, and otherwise nothing.
func Password(value string) string {
	_, password, _ := strings.Cut(value, ":")
	return password
}
