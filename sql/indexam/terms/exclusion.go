package terms

import (
	"github.com/txdb/txdb/sql/indexam"
	"github.com/txdb/txdb/sql/types"
)

// Clash reports whether "a operator b" is true, for an operator that an exclusion constraint may have. Neither value is NULL.
func (k Key) Clash(operator string, a, b types.Value) bool {
	switch {
	case operator == "=" || operator == "<>":
		equal := k.Type.Collated(k.Collator.Equality()).Compare(a, b) == 0
		return equal == (operator == "=")
	case k.Scheme == indexam.Shapes:
		return shapesClash(k.Type, operator, a.Str(), b.Str())
	case k.Scheme == indexam.Networks:
		return a.Network().Overlaps(b.Network())
	}
	f, x, y := k.Type.Family, a.Ranges(), b.Ranges()
	if x.Len() == 0 || y.Len() == 0 {
		return false
	}
	if operator == "-|-" {
		return f.Touch(x.Span().Upper, y.Span().Lower) || f.Touch(y.Span().Upper, x.Span().Lower)
	}
	for i, j := 0, 0; i < x.Len() && j < y.Len(); {
		switch {
		case f.Compare(x.At(i).Upper, y.At(j).Lower) < 0:
			i++
		case f.Compare(y.At(j).Upper, x.At(i).Lower) < 0:
			j++
		default:
			return true
		}
	}
	return false
}
