package auth

import (
	"github.com/xdg-go/stringprep"
	"golang.org/x/text/unicode/norm"

	"github.com/txdb/txdb/sql/locale"
)

// mongolianSoftHyphen is in table B.1 of RFC 3454, but not in the library's copy of it.
const mongolianSoftHyphen = 0x1806

// saslPrep returns the bytes that libpq derives a password's keys from. It departs from RFC 4013 as libpq does:
// U+200B becomes a space, characters are checked before they are normalized, and a password that fails is used as it is.
func saslPrep(password string) string {
	var mapped []rune
	for _, r := range password {
		_, dropped := stringprep.TableB1.Map(r)
		switch {
		case stringprep.TableC1_2.Contains(r):
			mapped = append(mapped, ' ')
		case !dropped && r != mongolianSoftHyphen:
			mapped = append(mapped, r)
		}
	}
	checks := stringprep.Profile{Prohibits: stringprep.SASLprep.Prohibits, CheckBiDi: true}
	_, err := checks.Prepare(string(mapped))
	if err != nil || len(mapped) == 0 {
		return password
	}
	return locale.Normalize(norm.NFKC, string(mapped))
}
