package catalog

import (
	"encoding/binary"
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// Cast is a user's cast. It belongs to a database, its Parent, and has no owner.
type Cast struct {
	Header
	Source  OID                  `json:"source"`
	Target  OID                  `json:"target"`
	Context function.CastContext `json:"context"`
	// Func is nil for a cast that goes through text, if InOut is set, and for one that leaves the value as it is.
	Func  *FuncRef `json:"func,omitempty"`
	InOut bool     `json:"in_out,omitempty"`
}

// CastName returns what no other cast of a database may hold.
func CastName(database, source, target OID) Name {
	return Name{database, CastNames, string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, source), target))}
}

func (c *Cast) references() []OID {
	return slices.DeleteFunc(append(c.Func.references(), c.Source, c.Target), IsPinned)
}

// Needs reports whether the cast depends on an object.
func (c *Cast) Needs(use Use) bool {
	return use.Attnum == 0 && slices.Contains(c.references(), use.OID)
}

// Cast returns the user's cast between two types, or nil.
func (p *Path) Cast(source, target OID) *Cast {
	i := slices.IndexFunc(p.Casts, func(c *Cast) bool { return c.Source == source && c.Target == target })
	if i < 0 {
		return nil
	}
	return p.Casts[i]
}

// setCasts makes the path's Registry know of the given casts, and no others of users.
func (p *Path) setCasts(casts []*Cast) {
	p.Casts = casts
	p.Registry = p.Snapshot.Registry
	if len(casts) == 0 {
		return
	}
	registry := *p.Registry
	registry.Registry = registry.WithOwnCasts()
	for _, c := range casts {
		from, to := p.Type(c.Source), p.Type(c.Target)
		if from == nil || to == nil || from.Base != nil || to.Base != nil { // as in PostgreSQL, a domain's casts are its base type's
			continue
		}
		var fn *function.Func
		switch target := p.Referenced(c.Func).Func; {
		case c.InOut:
			fn = &function.Func{Args: []*types.Type{from}, Result: to, Volatility: function.Stable, Eval: function.CastThroughText}
		case c.Func != nil && target == nil: // in the middle of a DROP ... CASCADE
			continue
		case c.Func != nil:
			fn = target.As("", 0, []*types.Type{from}, to)
		}
		registry.SetCast(from, to, function.Cast{Context: c.Context, Func: fn})
	}
	p.Registry = &registry
}

// ForDefinition returns the path with only those of the users' casts that a stored definition chose.
// So a later cast cannot change what the definition means.
func (p *Path) ForDefinition(source *Source) *Path {
	if len(p.Casts) == 0 && p.allCasts == nil {
		return p
	}
	narrowed := *p
	if narrowed.allCasts == nil {
		narrowed.allCasts = p.Casts
	}
	narrowed.setCasts(slices.DeleteFunc(slices.Clone(narrowed.allCasts), func(c *Cast) bool { return !source.Needs(Use{OID: c.OID}) }))
	return &narrowed
}

// WithAllCasts undoes ForDefinition.
func (p *Path) WithAllCasts() *Path {
	if p.allCasts == nil {
		return p
	}
	whole := *p
	whole.allCasts = nil
	whole.setCasts(p.allCasts)
	return &whole
}
