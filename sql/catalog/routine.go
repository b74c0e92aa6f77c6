package catalog

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// The languages of stored code.
const (
	LanguageSQL     = "sql"
	LanguagePLpgSQL = "plpgsql"
)

// PostgreSQL's estimates for a routine that states none. They are shown, and the planner does not use them.
const (
	DefaultCost = 100
	DefaultRows = 1000
)

// Routine is a stored function, procedure or aggregate. A quoted body is kept as text, and its names are resolved when it runs.
type Routine struct {
	Header
	IsProcedure bool    `json:"is_procedure,omitempty"`
	Params      []Param `json:"params,omitempty"`
	Result      OID     `json:"result"`
	ReturnsSet  bool    `json:"returns_set,omitempty"`
	Language    string  `json:"language"`
	Body        string  `json:"body"`
	// Statements is the body if that was not quoted. BodyName is the name by which they know the routine.
	Statements []*Source  `json:"statements,omitempty"`
	BodyForm   BodyForm   `json:"body_form,omitempty"`
	BodyName   string     `json:"body_name,omitempty"`
	Aggregate  *Aggregate `json:"aggregate,omitempty"`
	// Constructs marks a constructor of the range or multirange type Result.
	Constructs bool `json:"constructs,omitempty"`

	// Volatility and Parallel hold the keywords, in lower case.
	Volatility      string  `json:"volatility"`
	Parallel        string  `json:"parallel"`
	Strict          bool    `json:"strict,omitempty"`
	SecurityDefiner bool    `json:"security_definer,omitempty"`
	Leakproof       bool    `json:"leakproof,omitempty"`
	Cost            float64 `json:"cost"`
	Rows            float64 `json:"rows,omitempty"`
	// Settings holds name=value for each setting that is changed during a call.
	Settings []string `json:"settings,omitempty"`
}

// BodyForm says how a body was written. It is empty for a quoted one.
type BodyForm string

// The forms of the SQL standard.
const (
	ReturnBody BodyForm = "return"
	AtomicBody BodyForm = "atomic"
)

// Param is a parameter of a routine.
type Param struct {
	Name    string  `json:"name,omitempty"`
	Mode    Mode    `json:"mode"`
	Type    OID     `json:"type"`
	Default *Source `json:"default,omitempty"`
}

// Mode is the direction of a parameter, spelled as in pg_proc.proargmodes.
type Mode string

// The modes.
const (
	In          Mode = "i"
	Out         Mode = "o"
	InOut       Mode = "b"
	Variadic    Mode = "v"
	TableColumn Mode = "t"
)

// IsInput reports whether the caller gives the parameter a value.
func (m Mode) IsInput() bool { return m == In || m == InOut || m == Variadic }

// IsOutput reports whether the parameter is part of the result.
func (m Mode) IsOutput() bool { return m == Out || m == InOut || m == TableColumn }

func (r *Routine) paramsWhere(wanted func(Mode) bool) []Param {
	return slices.DeleteFunc(slices.Clone(r.Params), func(p Param) bool { return !wanted(p.Mode) })
}

// Inputs returns the parameters whose types tell the routine from others of its name.
func (r *Routine) Inputs() []Param { return r.paramsWhere(Mode.IsInput) }

// Outputs returns the parameters that make up the result.
func (r *Routine) Outputs() []Param { return r.paramsWhere(Mode.IsOutput) }

// TakesArgument reports whether a call has an argument for a parameter of the mode. CALL has one even for OUT.
func (r *Routine) TakesArgument(m Mode) bool { return r.IsProcedure || m.IsInput() }

// Arguments returns the parameters that a call has arguments for.
func (r *Routine) Arguments() []Param { return r.paramsWhere(r.TakesArgument) }

// TypesOf returns the OIDs of the parameters' types.
func TypesOf(params []Param) []OID {
	oids := make([]OID, len(params))
	for i, p := range params {
		oids[i] = p.Type
	}
	return oids
}

// IsVolatile reports whether the routine may write, and sees what has changed since its caller began.
func (r *Routine) IsVolatile() bool { return r.Volatility == "volatile" }

// Noun returns "function" or "procedure".
func (r *Routine) Noun() string {
	if r.IsProcedure {
		return "procedure"
	}
	return "function"
}

// Clone returns a copy that may be changed.
func (r *Routine) Clone() *Routine {
	clone := *r
	clone.Params = slices.Clone(r.Params)
	clone.Settings = slices.Clone(r.Settings)
	return &clone
}

// UniqueName returns what no other routine may hold: the name, a NUL, and the types of the inputs.
func (r *Routine) UniqueName() Name {
	name := []byte(r.Name + "\x00")
	for _, p := range r.Inputs() {
		name = binary.BigEndian.AppendUint32(name, p.Type)
	}
	return Name{r.Parent, RoutineNames, string(name)}
}

// Uses returns what the routine's defaults and Statements use, once each.
func (r *Routine) Uses() (uses []Use) {
	sources := slices.Clone(r.Statements)
	for _, p := range r.Params {
		if p.Default != nil {
			sources = append(sources, p.Default)
		}
	}
	for _, source := range sources {
		for _, use := range source.Uses {
			if !slices.Contains(uses, use) {
				uses = append(uses, use)
			}
		}
	}
	return uses
}

// references returns the objects that the routine depends on.
func (r *Routine) references() []OID {
	oids := slices.Concat(TypesOf(r.Params), []OID{r.Result}, r.Aggregate.references())
	for _, use := range r.Uses() {
		oids = append(oids, use.OID)
	}
	return slices.DeleteFunc(oids, IsPinned)
}

// Needs reports whether the routine depends on an object or a column.
func (r *Routine) Needs(use Use) bool {
	return use.Attnum == 0 && slices.Contains(r.references(), use.OID) || slices.Contains(r.Uses(), use)
}

// Routine returns the routine with the given OID, or nil.
func (s *Snapshot) Routine(oid OID) *Routine {
	r, _ := s.Object(oid).(*Routine)
	return r
}

// RoutinesIn returns the overloads of a name in one schema.
func (s *Snapshot) RoutinesIn(schema OID, name string) []*Routine {
	return withPrefix[*Routine](s, Name{schema, RoutineNames, name + "\x00"})
}

// Routines returns the routines that a name may stand for, in the order of the search path if schema is empty.
func (p *Path) Routines(schema, name string) (found []*Routine) {
	for _, parent := range p.schemasOfCode(schema) {
		found = append(found, p.RoutinesIn(parent, name)...)
	}
	return found
}

// schemasOfCode returns where users' routines and operators are looked for. As in PostgreSQL, the temporary schema must be named.
func (p *Path) schemasOfCode(schema string) []OID {
	if schema != "" {
		return []OID{p.FindSchema(schema)}
	}
	return slices.DeleteFunc(slices.Clone(p.Searched), func(oid OID) bool { return oid == p.Temporary || oid == PgCatalog })
}

// IsVisible reports whether the search path finds a routine by its name and the types of its inputs.
func (p *Path) IsVisible(r *Routine) bool {
	inputs := TypesOf(r.Inputs())
	for _, builtin := range p.Registry.Overloads(r.Name) {
		sameInputs := slices.EqualFunc(builtin.Args, inputs, func(t *types.Type, oid OID) bool { return t.OID == oid })
		if sameInputs && slices.Index(p.Searched, PgCatalog) < slices.Index(p.Searched, r.Parent) {
			return false
		}
	}
	for _, other := range p.Routines("", r.Name) {
		if slices.Equal(TypesOf(other.Inputs()), inputs) {
			return other.OID == r.OID
		}
	}
	return false
}

// RoutineName returns a routine's quoted name, qualified unless the search path finds it.
func (p *Path) RoutineName(r *Routine) string {
	if p.IsVisible(r) {
		return types.QuoteIdent(r.Name)
	}
	return p.Qualified(r.Parent, r.Name)
}

// Signature returns a routine's name and the types of its inputs, as regprocedure prints them.
func (p *Path) Signature(r *Routine) string {
	var inputs []string
	for _, param := range r.Inputs() {
		inputs = append(inputs, p.TypeName(p.Type(param.Type), -1))
	}
	return p.RoutineName(r) + "(" + strings.Join(inputs, ",") + ")"
}

// RoutineCaller is what a stored function asks of the session that calls it.
type RoutineCaller interface {
	// CallRoutine runs a routine. One that returns a set emits its rows, and any other returns its value.
	CallRoutine(r *Routine, call *function.Call, args []types.Value, emit function.Emit) (types.Value, error)
	RequireExecute(*Routine) error
}

// FuncOf returns a routine as a function for plans to call. A variadic parameter is passed as one array.
func (s *Snapshot) FuncOf(r *Routine) *function.Func {
	f := &function.Func{
		// Qualified, so that the optimizer cannot take it for a built-in function that it knows by name.
		Name: s.Qualified(r.Parent, r.Name),
		OID:  r.OID, Result: s.Type(r.Result), CalledOnNull: !r.Strict, Volatility: volatilities[r.Volatility],
		Leakproof: r.Leakproof,
	}
	for _, p := range r.Arguments() {
		t := s.Type(p.Type)
		if p.Mode == Variadic {
			f.Variadic = true
			t = function.ElementOf(t)
		}
		f.Args = append(f.Args, t)
		f.ArgNames = append(f.ArgNames, p.Name)
		if p.Default != nil {
			f.Defaults = append(f.Defaults, types.Null) // the binder puts the expression in its place
		}
	}
	f.Columns = s.OutputColumns(r)
	call := func(c *function.Call, args []types.Value, emit function.Emit) (types.Value, error) {
		caller, err := function.Require[RoutineCaller](c.Env)
		if err != nil {
			return types.Null, err
		}
		return caller.CallRoutine(r, c, args, emit)
	}
	if r.Aggregate != nil {
		f.NewAggregate = s.newAggregate(r)
	} else if r.Constructs {
		f.Eval = constructor(f.Result)
	} else if r.ReturnsSet {
		f.Rows = func(c *function.Call, args []types.Value, emit function.Emit) error {
			_, err := call(c, args, emit)
			return err
		}
	} else {
		f.Eval = func(c *function.Call, args []types.Value) (types.Value, error) { return call(c, args, nil) }
	}
	return f
}

var volatilities = map[string]function.Volatility{"immutable": function.Immutable, "stable": function.Stable, "volatile": function.Volatile}

// OutputColumns returns the columns that a routine's output parameters make. A function's lone output makes one
// only if it has a name and is no row.
func (s *Snapshot) OutputColumns(r *Routine) (columns []types.Field) {
	outputs := r.Outputs()
	if len(outputs) == 1 && !r.IsProcedure && (outputs[0].Name == "" || s.Type(outputs[0].Type).IsRow()) {
		return nil
	}
	for i, p := range outputs {
		column := types.Field{Name: p.Name, Type: s.Type(p.Type)}
		if p.Name == "" {
			column.Name = "column" + strconv.Itoa(i+1)
		}
		columns = append(columns, column)
	}
	return columns
}
