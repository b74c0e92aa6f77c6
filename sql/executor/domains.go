package executor

import (
	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/eval"
	"github.com/txdb/txdb/sql/pgerr"
	"github.com/txdb/txdb/sql/types"
)

// domainCache holds the compiled constraints of domains, for as long as the catalog is path.
type domainCache struct {
	path *catalog.Path
	// idle holds those that are not running. A check that recurses finds none, and compiles its own.
	idle  map[catalog.OID]*domainConstraints
	depth int
}

// maxDomainDepth bounds the recursion of a check that casts to its own domain.
const maxDomainDepth = 1000

// domainConstraints are those of a domain and of the domains that it is based on.
type domainConstraints struct {
	notNull bool
	checks  []domainCheck
}

type domainCheck struct {
	name  string
	value *types.Value
	holds eval.Func
}

// CheckDomain tests a value against the constraints that a domain has now.
func (c *Conn) CheckDomain(domain *types.Type, v types.Value) error {
	cache := &c.domains
	if path := c.Catalog(); cache.path != path {
		cache.path = path
		cache.idle = map[catalog.OID]*domainConstraints{}
	}
	if cache.depth == maxDomainDepth {
		return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded")
	}
	cache.depth++
	defer func() { cache.depth-- }()
	idle := cache.idle
	constraints := idle[domain.OID]
	idle[domain.OID] = nil
	if constraints == nil {
		var err error
		constraints, err = c.compileDomain(domain.OID)
		if err != nil {
			return err
		}
	}
	err := c.testDomain(domain, constraints, v)
	idle[domain.OID] = constraints
	return err
}

func (c *Conn) compileDomain(oid catalog.OID) (*domainConstraints, error) {
	ctx := bind.Context{Catalog: c.Catalog(), Env: c.session}
	constraints := &domainConstraints{}
	for _, d := range ctx.Catalog.DomainChain(oid) {
		constraints.notNull = constraints.notNull || d.NotNull != nil
		for _, check := range d.Checks {
			e, value, trace, err := bind.TraceDomainCheck(ctx, d, check.Expr)
			if err != nil {
				return nil, err
			}
			compiler := &eval.Compiler{Env: c.session, Slots: make([]types.Value, len(trace.Columns.Info))}
			constraints.checks = append(constraints.checks, domainCheck{check.Name, &compiler.Slots[value], compiler.Compile(e)})
		}
	}
	return constraints, nil
}

func (c *Conn) testDomain(domain *types.Type, constraints *domainConstraints, v types.Value) error {
	if constraints.notNull && v.IsNull() {
		return c.errDomain(domain, "", pgerr.NotNullViolation, "domain %s does not allow null values")
	}
	for _, check := range constraints.checks {
		*check.value = v
		holds, err := check.holds()
		*check.value = types.Null
		if err != nil {
			return err
		}
		if !holds.IsNull() && !holds.Bool() {
			return c.errDomain(domain, check.name, pgerr.CheckViolation, "value for domain %s violates check constraint")
		}
	}
	return nil
}

// errDomain makes the error for a value that a domain refuses. format has a place for the domain's name.
func (c *Conn) errDomain(domain *types.Type, constraint string, code pgerr.Code, format string) error {
	cat := c.Catalog()
	err := pgerr.New(code, format, cat.TypeName(domain, -1))
	if constraint != "" {
		err.Message += ` "` + constraint + `"`
	}
	err.Constraint = constraint
	err.DataType = domain.Name
	if d := cat.Domain(domain.OID); d != nil {
		err.Schema = cat.Schema(d.Parent).Name
	}
	return err
}
