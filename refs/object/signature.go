package object

import (
	"bytes"
	"errors"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const (
	signatureHeader    = "gpgsig "
	signatureNamespace = "git"
)

// Sign encodes a commit with git's SSH signature, which `git verify-commit` accepts.
func (c Commit) Sign(key ssh.Signer) ([]byte, error) {
	payload := c.Encode()
	signature, err := sshsig.Sign(bytes.NewReader(payload), key, sshsig.HashSHA512, signatureNamespace)
	if err != nil {
		return nil, err
	}
	folded := bytes.ReplaceAll(bytes.TrimSpace(sshsig.Armor(signature)), []byte("\n"), []byte("\n "))
	headers, message, _ := bytes.Cut(payload, []byte("\n\n"))
	return bytes.Join([][]byte{headers, []byte("\n" + signatureHeader), folded, []byte("\n\n"), message}, nil), nil
}

// SignedBy checks the SSH signature of an encoded commit, and returns the key that made it.
// Whether that key deserves trust is for the caller to say.
func SignedBy(commit []byte) (ssh.PublicKey, error) {
	payload, armored := splitSignature(commit)
	if len(armored) == 0 {
		return nil, errors.New("it has no signature")
	}
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, errors.New("its signature is not an SSH signature")
	}
	if sshsig.Verify(bytes.NewReader(payload), signature, signature.PublicKey, signature.HashAlgorithm, signatureNamespace) != nil {
		return nil, errors.New("its signature does not match its content")
	}
	return signature.PublicKey, nil
}

func splitSignature(commit []byte) (payload, armored []byte) {
	inHeaders, inSignature := true, false
	for line := range bytes.Lines(commit) {
		inHeaders = inHeaders && line[0] != '\n'
		switch {
		case inHeaders && bytes.HasPrefix(line, []byte(signatureHeader)):
			armored, inSignature = append(armored, line[len(signatureHeader):]...), true
		case inSignature && line[0] == ' ':
			armored = append(armored, line[1:]...)
		default:
			payload, inSignature = append(payload, line...), false
		}
	}
	return payload, armored
}
