// Package crypt has pgcrypto's hashes of passwords and its ciphers.
//
// The hashes are built here from their primitives, because the libraries that
// have them neither take a given salt nor can be interrupted between rounds.
package crypt

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is defined on it

	"github.com/txdb/txdb/sql/pgerr"
)

// Password hashes a password. setting is a result of NewSalt, or an earlier hash.
// Password calls interrupted between rounds, and returns its error.
func Password(password, setting string, interrupted func() error) (_ string, err error) {
	defer pgerr.Catch(&err)
	pause := func() { pgerr.Check(interrupted()) }
	switch {
	case strings.HasPrefix(setting, "$2a$"):
		return bcrypt(password, setting, pause), nil
	case strings.HasPrefix(setting, "$1$"):
		return md5Crypt(password, setting, pause), nil
	case strings.HasPrefix(setting, "$5$"):
		return sha256Crypt.hash(password, setting, pause), nil
	case strings.HasPrefix(setting, "$6$"):
		return sha512Crypt.hash(password, setting, pause), nil
	case len(setting) < 2:
		return "", errSalt()
	}
	return "", pgerr.Unsupported("a salt of this kind").WithHint("Use one that starts with $2a$, $1$, $5$ or $6$.")
}

func errSalt() error { return pgerr.New(pgerr.InvalidParameterValue, "invalid salt") }

// NewSalt returns a random setting for Password. Zero rounds stand for the algorithm's default.
func NewSalt(algorithm string, rounds int) (_ string, err error) {
	defer pgerr.Catch(&err)
	roundsWithin := func(fewest, usual, most int) int {
		if rounds != 0 && (rounds < fewest || rounds > most) {
			pgerr.Raise(pgerr.New(pgerr.InvalidParameterValue, "gen_salt: Incorrect number of rounds"))
		}
		return cmp.Or(rounds, usual)
	}
	random := make([]byte, bcryptSaltSize)
	pgerr.Must(rand.Read(random))
	salt := bcryptEncoding.EncodeToString(random) // the other algorithms allow the same characters
	switch strings.ToLower(algorithm) {
	case "bf":
		return fmt.Sprintf("$2a$%02d$%s", roundsWithin(minCost, 6, maxCost), salt), nil
	case "md5":
		return "$1$" + salt[:md5SaltSize], nil
	case "sha256crypt":
		return fmt.Sprintf("$5$rounds=%d$%s", roundsWithin(minRounds, defaultRounds, maxRounds), salt[:shaSaltSize]), nil
	case "sha512crypt":
		return fmt.Sprintf("$6$rounds=%d$%s", roundsWithin(minRounds, defaultRounds, maxRounds), salt[:shaSaltSize]), nil
	case "des", "xdes":
		return "", pgerr.Unsupported("a salt of type %s", algorithm).WithHint("Use bf.")
	}
	return "", pgerr.New(pgerr.InvalidParameterValue, "gen_salt: Unknown salt algorithm")
}

const (
	bcryptSaltSize = 16
	// The cost is the logarithm of the number of rounds.
	minCost, maxCost = 4, 31
)

var (
	bcryptEncoding = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").WithPadding(base64.NoPadding)
	bcryptSetting  = regexp.MustCompile(`^\$2a\$(\d\d)\$([./A-Za-z0-9]{22})`)
)

// bcrypt is the algorithm of Provos and Mazières.
func bcrypt(password, setting string, pause func()) string {
	parts := bcryptSetting.FindStringSubmatch(setting)
	if parts == nil {
		pgerr.Raise(errSalt())
	}
	cost := pgerr.Must(strconv.Atoi(parts[1]))
	if cost < minCost || cost > maxCost {
		pgerr.Raise(errSalt())
	}
	salt := pgerr.Must(bcryptEncoding.DecodeString(parts[2]))
	key := []byte(password + "\x00")
	state := pgerr.Must(blowfish.NewSaltedCipher(key, salt))
	for range int64(1) << cost {
		pause()
		blowfish.ExpandKey(key, state)
		blowfish.ExpandKey(salt, state)
	}
	text := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(text, blowfish.BlockSize) {
		for range 64 {
			state.Encrypt(block, block)
		}
	}
	return "$2a$" + parts[1] + "$" + bcryptEncoding.EncodeToString(salt) + bcryptEncoding.EncodeToString(text[:len(text)-1])
}
