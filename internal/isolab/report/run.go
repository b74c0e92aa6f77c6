package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/txdb/txdb/internal/isolab/explore"
	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/spec"
)

// Run reports the permutations of a user's spec.
func Run(source Source, s *spec.Spec, l level.Level, runs []*explore.Example) *Report {
	r := &Report{title: fmt.Sprintf("%s at %s, on %s", s.Path, cmp.Or(string(l), "the default level"), source.Server)}
	permutations := []object{}
	anomalous := 0
	for _, run := range runs {
		permutations = append(permutations, exampleData(run))
		r.add(heading("permutation " + run.Trace.Permutation.String()))
		r.add(exampleBlocks(run)...)
		if run.IsAnomalous() {
			anomalous++
		}
	}
	if len(runs) > 1 {
		summary := fmt.Sprintf("%s ran. Not serializable: %s.", counted(len(runs), "permutation"), number(anomalous))
		r.add(heading("Summary"), verdict(summary))
	}
	r.data = object{{"server", source.Server}, {"spec", s.Path}}
	r.data.setIf(l != "", "level", l)
	r.data.set("permutations", permutations)
	return r
}

func exampleBlocks(e *explore.Example) []block {
	return []block{timeline{e.Trace, e.Record}, verdict(e.Assessment.Headline), bullets(e.Assessment.Details)}
}

// permutationFields counts "permutation" and "steps", which come before the verdict.
const permutationFields = 2

func exampleData(e *explore.Example) (data object) {
	run := timeline{e.Trace, e.Record}.data()
	if v := e.Assessment.Verdict; v != nil {
		data.set("serializable", v.Serializable)
		data.setIf(v.Serializable, "serial_order", list(v.Order))
		data.setIf(!v.Serializable, "objections", v.Mismatches)
	}
	data.set("unsafe", e.Unsafe)
	data.set("explanation", append([]string{e.Assessment.Headline}, e.Assessment.Details...))
	return slices.Concat(run[:permutationFields], data, run[permutationFields:])
}
