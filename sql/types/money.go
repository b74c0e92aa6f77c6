package types

import (
	"regexp"
	"strconv"
	"strings"
)

// A value of type money is held as a number of cents. It reads and prints as in the locale C, the only value of lc_monetary.

var moneyCodec = codec{parse: parseMoney, print: printMoney, receive: receiveInt, send: sendInt}

// moneyText captures a leading sign, the dollars, the decimals and what follows them.
var moneyText = regexp.MustCompile(`^\s*\$?\s*([-+(]?)\s*\$?\s*([\d,]*)(?:\.([\d,]*))?([-+)$\s]*)$`)

func parseMoney(t *Type, _ *Style, text string) (Value, error) {
	parts := moneyText.FindStringSubmatch(text)
	if parts == nil {
		return Null, t.errSyntax(text)
	}
	decimals := strings.ReplaceAll(parts[3], ",", "") + "000"
	cents, err := strconv.ParseUint(strings.ReplaceAll(parts[2], ",", "")+decimals[:2], 10, 64)
	limit := uint64(1<<63 - 1)
	negative := strings.ContainsAny(parts[1]+parts[4], "-(")
	if negative {
		limit++
	}
	if err == nil && cents <= limit && decimals[2] >= '5' {
		cents++
	}
	if err != nil || cents > limit {
		return Null, t.errRange(text)
	}
	if negative {
		cents = -cents
	}
	return NewInt(int64(cents)), nil
}

func printMoney(_ *Type, _ *Style, buf []byte, v Value) []byte {
	cents := uint64(v.n)
	if v.n < 0 {
		buf = append(buf, '-')
		cents = -cents
	}
	buf = append(buf, '$')
	dollars := strconv.FormatUint(cents/100, 10)
	for i := range len(dollars) {
		if i > 0 && (len(dollars)-i)%3 == 0 {
			buf = append(buf, ',')
		}
		buf = append(buf, dollars[i])
	}
	return append(buf, '.', '0'+byte(cents/10%10), '0'+byte(cents%10))
}
