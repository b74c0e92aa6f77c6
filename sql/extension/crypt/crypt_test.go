package crypt

import (
	"errors"
	"strings"
	"testing"

	xbcrypt "golang.org/x/crypto/bcrypt"

	"github.com/txdb/txdb/sql/pgerr"
)

func TestBcryptAgreesWithLibrary(t *testing.T) {
	for _, password := range []string{"", "a", "pässword", strings.Repeat("x", 72)} {
		hashed := pgerr.Must(Password(password, pgerr.Must(NewSalt("bf", minCost)), func() error { return nil }))
		if err := xbcrypt.CompareHashAndPassword([]byte(hashed), []byte(password)); err != nil {
			t.Errorf("%q as %s: %v", password, hashed, err)
		}
	}
}

func TestHashesCanBeInterrupted(t *testing.T) {
	stop := errors.New("stop")
	for algorithm, rounds := range map[string]int{"bf": maxCost, "md5": 0, "sha256crypt": maxRounds, "sha512crypt": maxRounds} {
		if _, err := Password("a", pgerr.Must(NewSalt(algorithm, rounds)), func() error { return stop }); !errors.Is(err, stop) {
			t.Errorf("%s gave %v", algorithm, err)
		}
	}
}

func TestCiphersDecryptWhatTheyEncrypt(t *testing.T) {
	for _, name := range []string{"aes", "aes-ecb", "aes-cfb"} {
		for size := range 50 {
			c := pgerr.Must(NewCipher(name, strings.Repeat("k", size), "iv"))
			plain := strings.Repeat("\x01", size)
			secret := pgerr.Must(c.Encrypt([]byte(plain)))
			if size > 1 && strings.HasPrefix(string(secret), plain) {
				t.Fatalf("%s left %d bytes as they were", name, size)
			}
			if got, err := c.Decrypt(secret); string(got) != plain || err != nil {
				t.Fatalf("%s of %d bytes gave %q, %v", name, size, got, err)
			}
		}
	}
}
