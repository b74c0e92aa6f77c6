package escrow

import (
	"github.com/txdb/txdb/sql/types/numeric"
)

// Amount is what is added to one column. It is finite.
type Amount struct {
	Column int
	Value  numeric.Number
}

// Delta is what is added to a row, by rising column. A column that it lacks gets zero. It is never changed once made.
type Delta []Amount

// Of returns the amount for a column.
func (d Delta) Of(column int) numeric.Number {
	for _, a := range d {
		if a.Column == column {
			return a.Value
		}
	}
	return numeric.Number{}
}

// Plus returns the sum of two deltas.
func (d Delta) Plus(other Delta) Delta { return combine(d, other, numeric.Number.AddFinite) }

// Minus returns their difference.
func (d Delta) Minus(other Delta) Delta {
	return combine(d, other, func(a, b numeric.Number) numeric.Number { return a.AddFinite(b.Neg()) })
}

// combine applies f to the two amounts of each column that either delta has.
func combine(a, b Delta, f func(a, b numeric.Number) numeric.Number) Delta {
	out := make(Delta, 0, max(len(a), len(b)))
	for len(a) > 0 || len(b) > 0 {
		var x, y Amount
		inA := len(b) == 0 || len(a) > 0 && a[0].Column <= b[0].Column
		inB := len(a) == 0 || len(b) > 0 && b[0].Column <= a[0].Column
		if inA {
			x, a = a[0], a[1:]
		}
		if inB {
			y, b = b[0], b[1:]
		}
		out = append(out, Amount{max(x.Column, y.Column), f(x.Value, y.Value)})
	}
	return out
}

// bytes estimates the memory that the delta takes.
func (d Delta) bytes() int {
	const amountBytes = 40
	total := len(d) * amountBytes
	for _, a := range d {
		if a.Value.Big != nil {
			total += amountBytes + a.Value.Big.BitLen()/8
		}
	}
	return total
}

// Range is the least and the most that may come to be added to each column. The zero Range adds nothing.
type Range struct{ Low, High Delta }

// Including returns the least range that holds both r and d.
func (r Range) Including(d Delta) Range {
	return Range{combine(r.Low, d, least), combine(r.High, d, greatest)}
}

// Shifted returns the range with d added to both ends.
func (r Range) Shifted(d Delta) Range { return Range{r.Low.Plus(d), r.High.Plus(d)} }

// Plus returns the range of the sum of two independent additions.
func (r Range) Plus(other Range) Range { return Range{r.Low.Plus(other.Low), r.High.Plus(other.High)} }

// minus undoes Plus.
func (r Range) minus(other Range) Range {
	return Range{r.Low.Minus(other.Low), r.High.Minus(other.High)}
}

func least(a, b numeric.Number) numeric.Number {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}

func greatest(a, b numeric.Number) numeric.Number {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}
