package catalog

import (
	"slices"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// FuncRef names the function behind an aggregate, an operator or a cast.
// One that is compiled in has no lasting OID, so it goes by its name and the types of its arguments.
type FuncRef struct {
	Routine   OID    `json:"routine,omitempty"`
	Name      string `json:"name,omitempty"`
	Args      []OID  `json:"args,omitempty"`
	Extension OID    `json:"extension,omitempty"`
}

// RefTo returns the reference to a function that a name was resolved to.
func (p *Path) RefTo(f *function.Func) *FuncRef {
	if f.OID != 0 {
		return &FuncRef{Routine: f.OID}
	}
	ref := &FuncRef{Name: f.Name}
	for _, t := range f.Args {
		ref.Args = append(ref.Args, t.OID)
	}
	if f.Extension != "" {
		ref.Extension = p.Extension(f.Extension).OID
	}
	return ref
}

// references returns what the function, which may be nil, is part of.
func (ref *FuncRef) references() []OID {
	if ref == nil {
		return nil
	}
	return slices.DeleteFunc([]OID{ref.Routine, ref.Extension}, IsPinned)
}

// Referenced returns a function with the OID that pg_proc gives it. It is zero if ref is nil.
func (s *Snapshot) Referenced(ref *FuncRef) Procedure {
	if ref == nil {
		return Procedure{}
	}
	if r := s.Routine(ref.Routine); r != nil {
		return Procedure{OID: r.OID, Name: r.Name, Func: s.FuncOf(r)}
	}
	hasOID := func(t *types.Type, oid OID) bool { return t.OID == oid }
	for _, p := range s.Registry.ProceduresNamed(ref.Name) {
		if p.Func != nil && (p.Extension != "") == (ref.Extension != 0) && slices.EqualFunc(p.Func.Args, ref.Args, hasOID) {
			return p
		}
	}
	return Procedure{}
}
