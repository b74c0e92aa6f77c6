package ddl

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/txdb/txdb/planner/bind"
	"github.com/txdb/txdb/sql/catalog"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/pgerr"
)

// setParsedBody stores a body in RETURN or BEGIN ATOMIC. Its names are resolved now, as a view's are.
func (d runner) setParsedBody(r *catalog.Routine, body *pg.Node) {
	if r.Language != "" && r.Language != catalog.LanguageSQL {
		invalidRoutine("inline SQL function body only valid for language SQL")
	}
	for _, p := range r.Inputs() {
		if function.IsPolymorphic(d.Catalog().Type(p.Type)) {
			invalidRoutine("SQL function with unquoted function body cannot have polymorphic arguments")
		}
	}
	r.Language = catalog.LanguageSQL
	r.BodyName = r.Name
	r.BodyForm = catalog.AtomicBody
	var statements []*pg.Node
	if returned := body.GetReturnStmt(); returned != nil {
		r.BodyForm = catalog.ReturnBody
		statements = []*pg.Node{body}
	} else {
		statements = body.GetList().Items[0].GetList().GetItems()
	}
	for _, statement := range statements {
		if returned := statement.GetReturnStmt(); returned != nil {
			statement = selectOf(returned.Returnval)
		}
		var source *catalog.Source
		pgerr.Check(d.Bind(func(ctx bind.Context) (err error) {
			source, err = bind.DefineBodyStatement(ctx, r, statement)
			return err
		}))
		r.Statements = append(r.Statements, source)
	}
}

func selectOf(value *pg.Node) *pg.Node {
	return &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: &pg.SelectStmt{
		TargetList:  []*pg.Node{pg.MakeResTargetNodeWithVal(value, -1)},
		LimitOption: pg.LimitOption_LIMIT_OPTION_DEFAULT, Op: pg.SetOperation_SETOP_NONE,
	}}}
}
