package fragment

import (
	"google.golang.org/protobuf/proto"

	"github.com/txdb/txdb/sql/executor/hashagg"
	"github.com/txdb/txdb/sql/function"
	"github.com/txdb/txdb/sql/types"
)

// encodePartials returns a table's groups as Partials. With no groups the result is empty.
func encodePartials(groups *hashagg.Table) ([]byte, error) {
	partials := &Partials{}
	for n, group := range groups.Groups() {
		partials.Groups = append(partials.Groups, group.Values)
		for _, state := range groups.States(n) {
			rows, result, err := state.(function.Mergeable).Partial()
			if err != nil {
				return nil, err
			}
			partials.RowCounts = append(partials.RowCounts, rows)
			partials.Results = types.AppendValue(partials.Results, result)
		}
	}
	return proto.Marshal(partials)
}

// MergePartials adds the partial aggregates that a fragment returned to a table with the
// same calls. groupOf finds or adds the group that has the given encoded values.
func MergePartials(encoded []byte, groups *hashagg.Table, groupOf func(values []byte) int) error {
	var partials Partials
	if err := proto.Unmarshal(encoded, &partials); err != nil {
		return err
	}
	results := partials.Results
	totalGrown := 0
	for n, values := range partials.Groups {
		states := groups.States(groupOf(values))
		for i, state := range states {
			var result types.Value
			result, results = types.DecodeValue(results)
			rows := partials.RowCounts[n*len(states)+i]
			if rows == 0 {
				continue
			}
			grown, err := state.(function.Mergeable).Merge(rows, result)
			if err != nil {
				return err
			}
			totalGrown += grown
		}
	}
	return groups.Grow(totalGrown)
}
