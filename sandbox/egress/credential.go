package egress

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/internal/fault"
)

// Authorization is the header that a credential goes in, unless it names another.
const Authorization = "Authorization"

// A Credential is a value that a sandbox may use, but not see. The sandbox sends its [Placeholder] instead.
type Credential struct {
	Name, Value string
	Hosts       []string // as [ExactHosts] gives them
	Header      string
	Stands      func() bool // false once it has been withdrawn
}

// Placeholder is no secret. It never changes, so one that a cached file holds keeps working.
func Placeholder(name string) string { return "bailey-" + name + "-placeholder" }

var placeholders = regexp.MustCompile(`bailey-(\w{1,64})-placeholder`)

// Password returns what follows the user's name in a value of the form USER:PASSWORD, and otherwise nothing.
func Password(value string) string {
	_, password, _ := strings.Cut(value, ":")
	return password
}

// credentials are those of one host.
type credentials []Credential

func (g Grant) credentialsFor(to target) credentials {
	return slices.DeleteFunc(slices.Clone(g.Credentials), func(c Credential) bool { return !Names(c.Hosts, to.String()) })
}

// checkPlaceholders refuses a request with a placeholder that is not for its host.
func (all credentials) checkPlaceholders(r *http.Request, to target) *fault.Error {
	texts := []string{r.RequestURI}
	for _, values := range r.Header {
		for _, value := range values {
			login, _ := decodeBasic(value)
			texts = append(texts, value, login)
		}
	}
	for _, found := range placeholders.FindAllStringSubmatch(strings.Join(texts, "\n"), -1) {
		switch i := slices.IndexFunc(all, func(c Credential) bool { return c.Name == found[1] }); {
		case i < 0:
			return fault.New(fault.Denied, "the request holds the placeholder of the secret %s, which this sandbox may not send to %s", found[1], to).
				Hint("a maintainer sees its hosts and uses with `secret list`")
		case !all[i].Stands():
			return fault.New(fault.Denied, "the secret %s has been changed or removed since this sandbox started", found[1]).Hint("run it again")
		}
	}
	return nil
}

// fill puts the values in the place of their placeholders, each in its own header only. It returns those that it has put in, and what it has written.
func (all credentials) fill(header http.Header) (sent credentials, written []string) {
	for _, c := range all {
		values, placeholder := header[http.CanonicalHeaderKey(c.Header)], Placeholder(c.Name)
		for i, value := range values {
			if login, ok := decodeBasic(value); ok && strings.Contains(login, placeholder) {
				encoded := base64.StdEncoding.EncodeToString([]byte(strings.Replace(login, placeholder, c.Value, 1)))
				values[i], written = "Basic "+encoded, append(written, encoded)
				sent = append(sent, c)
			} else if strings.Contains(value, placeholder) {
				values[i], written = strings.Replace(value, placeholder, c.Value, 1), append(written, c.Value)
				sent = append(sent, c)
			}
		}
	}
	return sent, written
}

func (all credentials) stand() bool {
	return !slices.ContainsFunc(all, func(c Credential) bool { return !c.Stands() })
}

func (all credentials) values() (values []string) {
	for _, c := range all {
		values = append(values, c.Value, Password(c.Value))
	}
	return values
}

func decodeBasic(value string) (login string, ok bool) {
	scheme, encoded, _ := strings.Cut(value, " ")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded))
	if err != nil || !strings.EqualFold(scheme, "Basic") {
		return "", false
	}
	return string(decoded), true
}
