package textsearch

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// Ranking holds the options of ts_rank and ts_rank_cd. The arithmetic rounds to float32 where PostgreSQL's does.
type Ranking struct {
	// Weights has the worth of each Weight.
	Weights [4]float32
	// Normalization is a set of the flags below.
	Normalization int
	Interrupted   func() error
}

// DefaultWeights are the worths of D, C, B and A.
var DefaultWeights = [4]float32{0.1, 0.2, 0.4, 1}

// Each flag divides the rank by something.
const (
	byLogLength = 1 << iota
	byLength
	byCoverDistance
	byLexemes
	byLogLexemes
	byItselfPlusOne
)

// words counts a lexeme without positions once.
func (v Vector) words() (total int) {
	for i := range v.Len() {
		_, count := v.positionsAt(i)
		total += max(count, 1)
	}
	return total
}

func normalize[F float32 | float64](rank F, flags int, v Vector, logOfLength func(float64) float64) float32 {
	if flags&byLogLength != 0 {
		rank = F(float64(rank) / logOfLength(float64(v.words()+1)))
	}
	if flags&byLength != 0 {
		rank /= F(v.words())
	}
	if flags&byLexemes != 0 {
		rank /= F(v.Len())
	}
	if flags&byLogLexemes != 0 {
		rank = F(float64(rank) / math.Log2(float64(v.Len()+1)))
	}
	if flags&byItselfPlusOne != 0 {
		rank /= rank + 1
	}
	return float32(rank)
}

// Rank is ts_rank. It goes by how near the lexemes are if the query asks for all of them, and else by how often they occur.
func (r Ranking) Rank(v Vector, q *Query) (rank float32, err error) {
	if v.Len() == 0 || q == nil {
		return 0, nil
	}
	operands := q.Operands()
	slices.SortStableFunc(operands, func(a, b *Query) int { return strings.Compare(a.Lexeme, b.Lexeme) })
	operands = slices.CompactFunc(operands, func(a, b *Query) bool { return a.Lexeme == b.Lexeme })
	if (q.Op == And || q.Op == Phrase) && len(operands) > 1 {
		rank, err = r.byProximity(v, operands)
	} else {
		rank, err = r.byFrequency(v, operands)
	}
	return normalize(rank, r.Normalization, v, math.Log2), err
}

func (r Ranking) byFrequency(v Vector, operands []*Query) (rank float32, err error) {
	const sumOfInverseSquares = 1.64493406685
	for _, operand := range operands {
		if err := r.Interrupted(); err != nil {
			return 0, err
		}
		from, to := v.find(operand)
		for i := from; i < to; i++ {
			positions := v.Positions(i)
			if len(positions) == 0 {
				positions = []Position{0}
			}
			// The nth occurrence counts 1/n², but the weightiest counts in full.
			var sum, bestShare float32
			best := float32(-1)
			for j, p := range positions {
				worth := r.Weights[p.Weight()]
				share := worth / float32((j+1)*(j+1))
				sum += share
				if worth > best {
					best, bestShare = worth, share
				}
			}
			rank = float32(float64(rank) + float64(best+sum-bestShare)/sumOfInverseSquares)
		}
	}
	return rank / float32(len(operands)), nil
}

func (r Ranking) byProximity(v Vector, operands []*Query) (float32, error) {
	rank := float32(-1)
	var earlier [][]Position
	for _, operand := range operands {
		var positions []Position
		from, to := v.find(operand)
		for i := from; i < to; i++ {
			positions = v.Positions(i)
			for _, others := range earlier {
				if err := r.Interrupted(); err != nil {
					return 0, err
				}
				rank = r.addPairs(rank, positions, others)
			}
		}
		if from < to {
			earlier = append(earlier, positions)
		}
	}
	if rank < 0 {
		return 1e-20, nil
	}
	return rank, nil
}

// addPairs raises a rank, which is negative at first, for each pair of occurrences of two lexemes.
func (r Ranking) addPairs(rank float32, a, b []Position) float32 {
	unplaced := len(a) == 0 || len(b) == 0
	orLast := func(positions []Position) []Position {
		if len(positions) == 0 {
			return []Position{At(MaxPosition, 0)}
		}
		return positions
	}
	for _, x := range orLast(a) {
		for _, y := range orLast(b) {
			distance := max(x.Place()-y.Place(), y.Place()-x.Place())
			if distance == 0 && !unplaced {
				continue
			}
			nearness := float32(1e-30)
			if 0 < distance && distance <= 100 {
				nearness = float32(1 / (1.005 + float64(0.05*math.Exp(float64(distance)/1.5-2))))
			}
			worth := float32(math.Sqrt(float64(r.Weights[x.Weight()] * r.Weights[y.Weight()] * nearness)))
			if rank >= 0 {
				worth = float32(1 - float64((1-float64(rank))*(1-float64(worth))))
			}
			rank = worth
		}
	}
	return rank
}

// occurrence is a position of a lexeme, by its index in the vector, that some operands match.
type occurrence struct {
	Position
	lexeme   int
	operands []*Query
}

func (r Ranking) occurrences(v Vector, q *Query) ([]occurrence, error) {
	naming := map[int][]*Query{}
	for _, operand := range q.Operands() {
		if err := r.Interrupted(); err != nil {
			return nil, err
		}
		from, to := v.find(operand)
		for i := from; i < to; i++ {
			naming[i] = append(naming[i], operand)
		}
	}
	var all []occurrence
	for i, operands := range naming {
		for _, p := range v.Positions(i) {
			if slices.ContainsFunc(operands, func(operand *Query) bool { return operand.accepts(p) }) {
				all = append(all, occurrence{p, i, operands})
			}
		}
	}
	slices.SortFunc(all, func(a, b occurrence) int { return cmp.Or(cmp.Compare(a.Position, b.Position), a.lexeme-b.lexeme) })
	return all, nil
}

// Excerpt is a Document that lists the places of each operand.
type Excerpt map[*Query][]int

// Has implements Document.
func (e Excerpt) Has(operand *Query) bool { return len(e[operand]) > 0 }

// Places implements Document.
func (e Excerpt) Places(operand *Query) ([]int, bool) { return e[operand], true }

// Add notes that an operand occurs at a place.
func (e Excerpt) Add(operand *Query, place int) {
	if i, found := slices.BinarySearch(e[operand], place); !found {
		e[operand] = slices.Insert(e[operand], i, place)
	}
}

// extend takes occurrences from one index on, in a direction, until they match. It returns the last that it took, or -1.
func (r Ranking) extend(all []occurrence, q *Query, from, step int) (int, error) {
	taken := Excerpt{}
	for i := from; 0 <= i && i < len(all); i += step {
		for _, operand := range all[i].operands {
			if operand.accepts(all[i].Position) {
				taken.Add(operand, all[i].Place())
			}
		}
		if q.Matches(taken) {
			return i, nil
		}
		if err := r.Interrupted(); err != nil {
			return -1, err
		}
	}
	return -1, nil
}

// CoverDensity is ts_rank_cd. It adds up the shortest stretches that match, each the less the more other words it has.
func (r Ranking) CoverDensity(v Vector, q *Query) (float32, error) {
	all, err := r.occurrences(v, q)
	if len(all) == 0 {
		return 0, err
	}
	var rank, covers, nearness, lastMiddle float64
	for len(all) > 0 {
		last, err := r.extend(all, q, 0, 1)
		if err != nil {
			return 0, err
		}
		if last < 0 {
			break
		}
		first, err := r.extend(all, q, last, -1)
		if err != nil {
			return 0, err
		}
		rank += r.density(all[first : last+1])
		middle := float64(all[first].Place()+all[last].Place()) / 2
		if covers > 0 && middle > lastMiddle {
			nearness += 1 / (middle - lastMiddle)
		}
		lastMiddle = middle
		covers++
		all = all[first+1:]
	}
	if r.Normalization&byCoverDistance != 0 && nearness > 0 {
		rank /= covers / nearness
	}
	return normalize(rank, r.Normalization, v, math.Log), nil
}

func (r Ranking) density(cover []occurrence) float64 {
	inverses := 0.0
	for _, o := range cover {
		inverses += 1 / float64(r.Weights[o.Weight()])
	}
	gaps := len(cover) - 1
	others := cover[gaps].Place() - cover[0].Place() - gaps
	if others < 0 { // some share a place
		others = gaps / 2
	}
	return float64(len(cover)) / inverses / float64(1+others)
}
