package refs

import (
	"maps"
	"slices"
	"strings"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// SignersByName is [Repo.Signers] under the names that the signers have here, so that another forge's admin is not this one's.
func (r *Repo) SignersByName() ([]string, error) {
	at := r.Snapshot()
	if len(at.nameMaps()) == 0 {
		return r.Signers()
	}
	// The list only grows, so a key belongs to the earliest term whose last list has it.
	since, read := map[string][]NameMap{}, -1
	for id := at.Get(signersRef); !id.IsZero() && read < len(at.nameMaps()); {
		data, err := readCommit(r, id)
		if err != nil {
			return nil, err
		}
		if terms := at.nameMapsAfter(id, data); len(terms) > read {
			lines, err := readSigners(r, id)
			if err != nil {
				return nil, err
			}
			for _, line := range lines {
				since[line] = terms
			}
			read = len(terms)
		}
		_, parents, err := object.CommitLinks(id, data)
		if err != nil {
			return nil, err
		}
		id = append(parents, object.ID{})[0]
	}
	named := map[string]bool{SignerLine(r.Forge().Name, r.Forge().Key.PublicKey()): true}
	for line, terms := range since {
		principal, rest, _ := strings.Cut(line, " ")
		name, _, _ := strings.Cut(principal, "@")
		for _, t := range terms {
			name = t.Name(name)
		}
		// Another forge wrote the line, and these characters would make it stand for more than one name.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rest)); err == nil && name != "" && !strings.ContainsAny(name, ",*?!\"#\t\r") {
			named[SignerLine(name, key)] = true
		}
	}
	return slices.Sorted(maps.Keys(named)), nil
}

// ShortName is what one of this forge's Places is called here, given what its present or former home called it.
func (s *Snapshot) ShortName(place string) string {
	if terms := s.nameMaps(); len(terms) > 0 {
		return terms[len(terms)-1].Place(place)
	}
	return place
}
