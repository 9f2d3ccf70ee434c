package rewrite

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bailey-forge/bailey/refs"
	"github.com/bailey-forge/bailey/refs/object"
	"golang.org/x/crypto/ssh"
)

// prefixDigits is the length of the shortest hash that git writes in a message.
const prefixDigits = 7

var (
	headerPattern = regexp.MustCompile(`(?m)^[^ \n].*(\n .*)*`)
	tagSignature  = regexp.MustCompile(`(?s)-----BEGIN (PGP SIGNATURE|SSH SIGNATURE|SIGNED MESSAGE)-----.*`)
	// namedCommit is how git names a commit that it reverts or picks.
	namedCommit = regexp.MustCompile(`\bcommit [0-9a-f]{7,64}\b`)
	// jsonString matches a value, or a key with its colon.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
)

// signed rewrites a commit or a tag. A user's signature cannot be made again, so it is dropped.
func (a *attempt) signed(id object.ID, kind object.Kind) (object.ID, error) {
	raw, err := object.ReadAs(a.src, id, kind)
	if err != nil {
		return id, err
	}
	oldHeaders, oldMessage, _ := strings.Cut(string(raw), "\n\n")
	headers, changed := a.headers(oldHeaders)
	message, replaced := a.Messages[id]
	if !replaced {
		message = a.message(oldMessage)
	}
	if len(a.lacking) > 0 || !changed && message == oldMessage {
		return id, nil
	}
	if kind == object.KindTag {
		return a.put(kind, []byte(headers+"\n"+tagSignature.ReplaceAllString(message, "")))
	}
	if _, _, isRecord := recordIn(message); !isRecord {
		if !a.followsChange(id, raw) {
			a.first = append(a.first, id)
		}
		prefix := id.String()[:prefixDigits]
		message, a.byPrefix[prefix] = namedCommit.ReplaceAllStringFunc(message, a.withNewHash), append(a.byPrefix[prefix], id)
	}
	data := []byte(headers + "\n" + message)
	commit, err := object.ParseCommit(id, data)
	if err != nil {
		return id, err
	}
	if key := a.signerOf(raw, commit); key != nil {
		if data, err = commit.Sign(key); err != nil {
			return id, err
		}
	}
	return a.put(kind, data)
}

// withNewHash keeps "This reverts commit HASH" true. What a commit reverts is among its ancestors, and so has been rewritten already.
func (a *attempt) withNewHash(named string) string {
	word, hash, _ := strings.Cut(named, " ")
	for _, old := range a.byPrefix[hash[:prefixDigits]] {
		if strings.HasPrefix(old.String(), hash) {
			return word + " " + a.done[old].String()[:len(hash)]
		}
	}
	return named
}

func (a *attempt) followsChange(id object.ID, commit []byte) bool {
	_, parents, _ := object.CommitLinks(id, commit) // one that is broken follows nothing
	return slices.ContainsFunc(parents, func(parent object.ID) bool { return a.done[parent] != parent })
}

func (a *attempt) headers(old string) (headers string, changed bool) {
	for _, header := range headerPattern.FindAllString(old, -1) {
		key, value, _ := strings.Cut(header, " ")
		rewritten := a.Scrub(value)
		if id, err := object.ParseID(value); err == nil && slices.Contains([]string{"tree", "parent", "object"}, key) {
			if rewritten = value; key != "tree" || a.erasesContent() {
				rewritten = a.link(id).String()
			}
		}
		changed = changed || rewritten != value
		if !strings.HasPrefix(key, "gpgsig") && key != "mergetag" {
			headers += key + " " + rewritten + "\n"
		}
	}
	return headers, changed
}

// recordIn returns the JSON of a message that [refs.RecordMessage] may have written.
func recordIn(message string) (subject, record string, found bool) {
	subject, record, _ = strings.Cut(message, "\n\n")
	return subject, record, strings.HasPrefix(record, `{"version":`) && json.Valid([]byte(record))
}

// message changes only the values of a record, so that it still decodes.
func (a *attempt) message(old string) string {
	subject, record, isRecord := recordIn(old)
	if !isRecord || !a.erasesContent() {
		return a.Scrub(old)
	}
	key := ""
	return a.Scrub(subject) + "\n\n" + jsonString.ReplaceAllStringFunc(record, func(token string) string {
		var value string
		if json.Unmarshal([]byte(token), &value) != nil {
			key = token
			return token
		}
		rewritten := a.value(key, value)
		if rewritten == value {
			return token
		}
		encoded, _ := json.Marshal(rewritten) // a string always encodes
		return string(encoded)
	})
}

func (a *attempt) value(key, value string) string {
	if id, err := object.ParseID(value); err == nil {
		if _, _, err := a.src.Stat(id); !object.IsMissing(err) {
			return a.link(id).String()
		}
		if value != a.Secret {
			return value
		}
	}
	if _, err := time.Parse(time.RFC3339, value); err == nil || slices.Contains([]string{`"id":`, `"kind":`, `"state":`}, key) {
		return value
	}
	return a.Scrub(value)
}

// signerOf returns the key that signed a commit, if the forge holds it. A record that was signed by another published key,
// such as a peer's, is signed by the forge's key instead, unless it could be mistaken for a ledger entry.
func (w *Rewriter) signerOf(old []byte, c object.Commit) ssh.Signer {
	signer, err := object.SignedBy(old)
	if err != nil {
		return nil
	}
	for _, key := range []ssh.Signer{w.Forge, w.Key(c.Committer.Name)} {
		if key != nil && bytes.Equal(key.PublicKey().Marshal(), signer.Marshal()) {
			return key
		}
	}
	var entry struct{ Seq int }
	_, record, isRecord := recordIn(c.Message)
	published := slices.ContainsFunc(w.Published, func(line string) bool { return strings.Contains(line, refs.KeyLine(signer)) })
	if published && isRecord && json.Unmarshal([]byte(record), &entry) == nil && entry.Seq == 0 {
		return w.Forge
	}
	return nil
}
