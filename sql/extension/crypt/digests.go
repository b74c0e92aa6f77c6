package crypt

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/pgerr"
)

// Kamp's MD5 crypt, and Drepper's SHA crypt, which follows its outline.

const (
	md5SaltSize, shaSaltSize            = 8, 16
	md5Rounds                           = 1000
	minRounds, defaultRounds, maxRounds = 1000, 5000, 999_999_999
)

const alphabet = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func digestOf(h hash.Hash, parts ...[]byte) []byte {
	h.Reset()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

// repeatedTo returns b, repeated or cut to a size.
func repeatedTo(b []byte, size int) []byte { return bytes.Repeat(b, size/len(b)+1)[:size] }

// saltOf returns what precedes the next $, up to a size.
func saltOf(text string, size int) string {
	salt, _, _ := strings.Cut(text[:min(len(text), size)], "$")
	return salt
}

// firstDigest mixes the key and the salt, and then adds one of two strings for each bit of the key's length.
func firstDigest(h hash.Hash, key, prefix, salt []byte, forBit func(set bool, alternate []byte) []byte) []byte {
	alternate := digestOf(h, key, salt, key)
	parts := [][]byte{key, prefix, salt, repeatedTo(alternate, len(key))}
	for n := len(key); n > 0; n >>= 1 {
		parts = append(parts, forBit(n%2 == 1, alternate))
	}
	return digestOf(h, parts...)
}

// stretch runs the rounds that both algorithms end with.
func stretch(h hash.Hash, digest, key, salt []byte, rounds int, pause func()) []byte {
	for round := range rounds {
		pause()
		parts := [4][]byte{digest, salt, key, key}
		if round%2 == 1 {
			parts[0], parts[3] = key, digest
		}
		if round%3 == 0 {
			parts[1] = nil
		}
		if round%7 == 0 {
			parts[2] = nil
		}
		digest = digestOf(h, parts[:]...)
	}
	return digest
}

// encode takes a digest's bytes in an order, three at a time, and writes each group from its low bits up.
func encode(digest, order []byte) string {
	var text []byte
	for group := range slices.Chunk(order, 3) {
		bits := 0
		for _, i := range group {
			bits = bits<<8 | int(digest[i])
		}
		for range len(group) + 1 {
			text = append(text, alphabet[bits%64])
			bits /= 64
		}
	}
	return string(text)
}

func md5Crypt(password, setting string, pause func()) string {
	const prefix = "$1$"
	h := md5.New()
	key := []byte(password)
	salt := saltOf(setting[len(prefix):], md5SaltSize)
	digest := firstDigest(h, key, []byte(prefix), []byte(salt), func(set bool, _ []byte) []byte {
		if set {
			return []byte{0}
		}
		return key[:1]
	})
	digest = stretch(h, digest, key, []byte(salt), md5Rounds, pause)
	return prefix + salt + "$" + encode(digest, []byte{0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11})
}

type shaCrypt struct {
	newHash func() hash.Hash
	order   []byte
}

var (
	sha256Crypt = shaCrypt{sha256.New, []byte{
		0, 10, 20, 21, 1, 11, 12, 22, 2, 3, 13, 23, 24, 4, 14, 15, 25, 5, 6, 16, 26, 27, 7, 17, 18, 28, 8, 9, 19, 29, 31, 30,
	}}
	sha512Crypt = shaCrypt{sha512.New, []byte{
		0, 21, 42, 22, 43, 1, 44, 2, 23, 3, 24, 45, 25, 46, 4, 47, 5, 26, 6, 27, 48, 28, 49, 7, 50, 8, 29, 9, 30, 51, 31, 52, 10,
		53, 11, 32, 12, 33, 54, 34, 55, 13, 56, 14, 35, 15, 36, 57, 37, 58, 16, 59, 17, 38, 18, 39, 60, 40, 61, 19, 62, 20, 41, 63,
	}}
)

// hash takes a setting of the form $5$[rounds=N$]salt.
func (c shaCrypt) hash(password, setting string, pause func()) string {
	head, rest := setting[:3], setting[3:]
	rounds := defaultRounds
	if option, given := strings.CutPrefix(rest, "rounds="); given {
		digits, after, closed := strings.Cut(option, "$")
		n, err := strconv.Atoi(digits)
		if err != nil || !closed {
			pgerr.Raise(pgerr.New(pgerr.SyntaxError, "could not parse salt options"))
		}
		rounds = min(max(n, minRounds), maxRounds)
		head += "rounds=" + strconv.Itoa(rounds) + "$"
		rest = after
	}
	h := c.newHash()
	key := []byte(password)
	salt := []byte(saltOf(rest, shaSaltSize))
	if strings.Trim(string(salt), alphabet) != "" {
		pgerr.Raise(errSalt())
	}
	digest := firstDigest(h, key, nil, salt, func(set bool, alternate []byte) []byte {
		if set {
			return alternate
		}
		return key
	})
	// mixed returns as many bytes as b has, from the digest of b repeated.
	mixed := func(b []byte, repeats int) []byte {
		h.Reset()
		for range repeats {
			pause()
			h.Write(b)
		}
		return repeatedTo(h.Sum(nil), len(b))
	}
	digest = stretch(h, digest, mixed(key, len(key)), mixed(salt, 16+int(digest[0])), rounds, pause)
	return head + string(salt) + "$" + encode(digest, c.order)
}
