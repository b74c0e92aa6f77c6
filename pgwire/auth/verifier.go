// Package auth checks passwords by SCRAM-SHA-256. It is internal to txdb.
//
// [NewVerifier] turns a password into what a role stores, and an [Exchange] checks a
// client against that. [Redact] keeps passwords out of text that is shown or logged.
package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"

	"github.com/txdb/txdb/sql/pgerr"
)

// PostgreSQL's parameters for a new verifier.
const (
	iterations = 4096
	saltBytes  = 16
)

var (
	verifierPattern = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,8}):([^$:]+)\$([^$:]+):([^$:]+)$`)
	md5Pattern      = regexp.MustCompile(`^md5[0-9a-f]{32}$`)
)

// NewVerifier returns what is stored of a password, in PostgreSQL's format. A
// password that is a verifier already is kept as it is.
func NewVerifier(password string) (string, error) {
	if _, ok := parseVerifier(password); ok {
		return password, nil
	}
	if md5Pattern.MatchString(password) {
		return "", pgerr.Unsupported("an MD5-encrypted password").WithHint("Give the password itself, or a SCRAM-SHA-256 verifier.")
	}
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // documented never to fail
	c, err := derive(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
	if err != nil {
		return "", err
	}
	return formatVerifier(salt, c.StoredKey, c.ServerKey), nil
}

func formatVerifier(salt, storedKey, serverKey []byte) string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(storedKey), encode(serverKey))
}

// Matches reports whether a verifier is that of the password.
func Matches(verifier, password string) bool {
	stored, ok := parseVerifier(verifier)
	if !ok {
		return false
	}
	if verifier == password { // the password was given as a verifier
		return true
	}
	derived, err := derive(password, stored.KeyFactors)
	return err == nil && hmac.Equal(derived.StoredKey, stored.StoredKey)
}

func derive(password string, factors scram.KeyFactors) (scram.StoredCredentials, error) {
	client, err := scram.SHA256.NewClientUnprepped("", saslPrep(password), "")
	if err != nil {
		return scram.StoredCredentials{}, err
	}
	return client.GetStoredCredentialsWithError(factors)
}

func parseVerifier(verifier string) (c scram.StoredCredentials, ok bool) {
	parts := verifierPattern.FindStringSubmatch(verifier)
	if parts == nil {
		return c, false
	}
	var salt []byte
	var errs [4]error
	c.Iters, errs[0] = strconv.Atoi(parts[1])
	salt, errs[1] = base64.StdEncoding.DecodeString(parts[2])
	c.StoredKey, errs[2] = base64.StdEncoding.DecodeString(parts[3])
	c.ServerKey, errs[3] = base64.StdEncoding.DecodeString(parts[4])
	c.Salt = string(salt)
	return c, errors.Join(errs[:]...) == nil && len(c.StoredKey) == sha256.Size && len(c.ServerKey) == sha256.Size
}

// Decoy returns a verifier that no password matches, for a user who has none.
// Its salt depends only on the arguments, so that asking twice reveals nothing.
func Decoy(secret, user string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(user))
	salt := mac.Sum(nil)[:saltBytes]
	noKey := make([]byte, sha256.Size)
	return formatVerifier(salt, noKey, noKey)
}
