package refs

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

const (
	signersFile = "allowed_signers"
	forgeName   = "bailey"
)

// Signer is a key that the forge holds, and the name that it signs for.
// Its holder can sign commits with [Quarantine.PutCommit], and cannot take the key out.
type Signer struct {
	Name string
	key  ssh.Signer
}

// NewSigner returns the Signer of an actor.
func NewSigner(name string, key ssh.Signer) Signer { return Signer{name, key} }

// ForgeSigner returns the Signer of the forge itself, which signs ledger entries and promotions.
func ForgeSigner(key ssh.Signer) Signer { return Signer{forgeName, key} }

// Forge is what anyone may know of the forge.
type Forge struct {
	Name      string
	PublicKey ssh.PublicKey
}

// Person is how the forge writes an actor's name into a commit. The address is reserved and reaches nobody.
func Person(name string, when time.Time) object.Person {
	return object.Person{Name: name, Email: name + "@" + signingDomain, When: when}
}

// SignerLine is one line of an allowed_signers file, as ssh-keygen(1) describes it.
func SignerLine(name string, key ssh.PublicKey) string {
	return fmt.Sprintf("%s namespaces=\"git\" %s\n", Person(name, time.Time{}).Email, bytes.TrimSpace(ssh.MarshalAuthorizedKey(key)))
}

// Forge names the forge that keeps the repository. Whatever signs as the forge is given a [ForgeSigner] when it is made.
func (r *Repo) Forge() Forge { return Forge{forgeName, r.storage.key.PublicKey()} }

// Signers lists the keys that the forge has signed with in this repository, as allowed_signers lines.
func (r *Repo) Signers() ([]string, error) { return readSigners(r, r.Snapshot().Get(signersRef)) }

func readSigners(src object.Source, commit object.ID) ([]string, error) {
	file, err := object.LookupAt(src, commit, signersFile)
	if !file.Exists() {
		return nil, err
	}
	content, err := object.ReadAs(src, file.ID, object.KindBlob)
	return slices.Collect(strings.Lines(string(content))), err
}

// signerList is the published keys, as the writer keeps them between transactions.
type signerList struct {
	commit object.ID
	lines  []string
}

// with returns the list that also holds lines. If that is a new one, its objects are put into q.
func (l signerList) with(q *Quarantine, lines []string) (signerList, error) {
	missing := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(l.lines, line)
		return found
	})
	if len(missing) == 0 {
		return l, nil
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(missing, l.lines...))))
	file := object.Node{Mode: object.ModeFile, ID: q.Put(object.KindBlob, []byte(strings.Join(all, "")))}
	tree := q.Put(object.KindTree, object.EncodeTree([]object.Entry{{Name: signersFile, Node: file}}))
	commit, err := q.sign(ForgeSigner(q.repo.storage.key), object.Commit{Tree: tree, Parents: []object.ID{l.commit}, Message: "Publish signing keys\n"})
	return signerList{commit, all}, err
}

// SignersByName is [Repo.Signers] under the names that the signers have here, so that another forge's admin is not this one's.
func (r *Repo) SignersByName() ([]string, error) {
	at := r.Snapshot()
	if len(at.nameMaps()) == 0 {
		return r.Signers()
	}
	// The list only grows, so a key belongs to the earliest forge whose last list has it.
	since, read := map[string][]NameMap{}, -1
	for id := at.Get(signersRef); !id.IsZero() && read < len(at.nameMaps()); {
		data, err := readCommit(r, id)
		if err != nil {
			return nil, err
		}
		if nameMaps := at.nameMapsAfter(id, data); len(nameMaps) > read {
			lines, err := readSigners(r, id)
			if err != nil {
				return nil, err
			}
			for _, line := range lines {
				since[line] = nameMaps
			}
			read = len(nameMaps)
		}
		_, parents, err := object.CommitLinks(id, data)
		if err != nil {
			return nil, err
		}
		id = object.Commit{Parents: parents}.FirstParent()
	}
	named := map[string]bool{SignerLine(forgeName, r.Forge().PublicKey): true}
	for line, nameMaps := range since {
		principal, rest, _ := strings.Cut(line, " ")
		name, _, _ := strings.Cut(principal, "@")
		for _, t := range nameMaps {
			name = t.Name(name)
		}
		// Another forge wrote the line, and these characters would make it stand for more than one name.
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rest)); err == nil && name != "" && !strings.ContainsAny(name, ",*?!\"#\t\r") {
			named[SignerLine(name, key)] = true
		}
	}
	return slices.Sorted(maps.Keys(named)), nil
}
