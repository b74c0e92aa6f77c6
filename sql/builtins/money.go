package builtins

import (
	"math"
	"math/big"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
	"github.com/txdb/txdb/sql/types/numeric"
)

const centsPerDollar = 100

func registerMoney(r *function.Registry) {
	// In PostgreSQL these casts depend on lc_monetary.
	r.Cast("money", "numeric", function.Assignment, function.Stable, pure1(moneyToNumeric))
	r.Cast("numeric", "money", function.Assignment, function.Stable, try1(numericToMoney))
	r.Cast("int4 int8", "money", function.Assignment, function.Stable, try1(func(n int64) (value, error) {
		return numericToMoney(numeric.FromInt(n))
	}))
	declareComparisons(r, compareInts, "money")
	r.Scalar("cash_cmp(money, money) int4", threeWayCompare)
	r.Scalar("cashlarger(money, money) money", pure2(func(a, b int64) int64 { return max(a, b) }))
	r.Scalar("cashsmaller(money, money) money", pure2(func(a, b int64) int64 { return min(a, b) }))
	r.Aggregate("sum(money) money", foldWith(onCents((*big.Int).Add)))
	r.Scalar("+(money, money) money", onCents((*big.Int).Add))
	r.Scalar("-(money, money) money", onCents((*big.Int).Sub))
	r.Scalar(each("*(money, $) money; *($, money) money", intTypes...), onCents((*big.Int).Mul))
	r.Scalar(each("/(money, $) money", intTypes...), try2(divideMoney))
	scale := try2(func(cents int64, factor float64) (int64, error) { return roundCents(float64(cents) * factor) })
	r.Scalar(each("*(money, $) money", "float4", "float8"), scale)
	r.Scalar(each("*($, money) money", "float4", "float8"), commuted(scale))
	r.Scalar(each("/(money, $) money", "float4", "float8"), try2(divideMoneyByFloat))
	r.Scalar("/(money, money) float8", try2(func(a, b int64) (float64, error) { return divideFloats(float64(a), float64(b)) }))
	r.Scalar("cash_words(money) text", pure1(moneyInWords))
}

func moneyToNumeric(cents int64) number { return number{Small: cents, Scale: 2} }

func numericToMoney(dollars number) (value, error) {
	cents, err := dollars.Mul(numeric.FromInt(centsPerDollar))
	if err != nil {
		return null, err
	}
	return numericToInt(&function.Call{Result: types.Int8}, cents)
}

// onCents adapts an operation whose exact result must fit the type.
func onCents(operation func(result, a, b *big.Int) *big.Int) evalFunc {
	return try2(func(a, b int64) (int64, error) {
		result := operation(new(big.Int), big.NewInt(a), big.NewInt(b))
		if !result.IsInt64() {
			return 0, errRange(types.Money)
		}
		return result.Int64(), nil
	})
}

func divideMoney(cents, divisor int64) (int64, error) {
	switch {
	case divisor == 0:
		return 0, pgerr.New(pgerr.DivisionByZero, "division by zero")
	case divisor == -1 && cents == math.MinInt64:
		return 0, errRange(types.Money)
	}
	return cents / divisor, nil
}

func divideMoneyByFloat(cents int64, divisor float64) (int64, error) {
	quotient, err := divideFloats(float64(cents), divisor)
	if err != nil {
		return 0, err
	}
	return roundCents(quotient)
}

func roundCents(cents float64) (int64, error) {
	rounded, err := floatToInt(&function.Call{Result: types.Money}, cents)
	return rounded.Int(), err
}

var (
	smallNumberWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
		sixteen seventeen eighteen nineteen`)
	tensWords      = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")
	thousandsWords = []string{"", " thousand ", " million ", " billion ", " trillion ", " quadrillion "}
)

// numberInWords spells a number below 1000.
func numberInWords(n uint64) string {
	switch rest := n % 100; {
	case n < 20:
		return smallNumberWords[n]
	case n < 100 && n%10 == 0:
		return tensWords[n/10-2]
	case n < 100:
		return tensWords[n/10-2] + " " + smallNumberWords[n%10]
	case rest == 0:
		return smallNumberWords[n/100] + " hundred"
	case rest < 20:
		return smallNumberWords[n/100] + " hundred and " + numberInWords(rest)
	default:
		return smallNumberWords[n/100] + " hundred " + numberInWords(rest)
	}
}

func moneyInWords(amount int64) string {
	sign := ""
	cents := uint64(amount)
	if amount < 0 {
		sign = "minus "
		cents = -cents
	}
	dollars := cents / centsPerDollar
	text := ""
	for i, rest := 0, dollars; rest > 0; i, rest = i+1, rest/1000 {
		if rest%1000 != 0 {
			text = numberInWords(rest%1000) + thousandsWords[i] + text
		}
	}
	if dollars == 0 {
		text = "zero"
	}
	unit := func(n uint64, name string) string {
		if n == 1 {
			return " " + name
		}
		return " " + name + "s"
	}
	cents %= centsPerDollar
	text = sign + text + unit(dollars, "dollar") + " and " + numberInWords(cents) + unit(cents, "cent")
	return strings.ToUpper(text[:1]) + text[1:]
}
