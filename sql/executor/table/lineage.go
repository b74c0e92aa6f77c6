package table

import (
	"encoding/binary"

	"github.com/txdb/txdb/planner/plan"
	"github.com/txdb/txdb/txn"
)

// A serializable reader of a parent leaves no marks in a child that joins it later, so writes there would go unnoticed.
// It therefore also marks, under the parent's file node, the numbers of all future children. A writer marks its table's number.

func childKey(link plan.Link) []byte {
	return binary.BigEndian.AppendUint32(append(Prefix(link.Parent), afterColumns), link.Child)
}

// ReadChildren reports that a statement has read all of a table's children, of which the given one joined last.
func ReadChildren(view *txn.View, newest plan.Link) error {
	return view.MarkRead(append(childKey(newest), 0), Prefix(newest.Parent+1))
}

// WroteChild reports that a statement has written the table.
func (w *Writer) WroteChild(view *txn.View) error {
	for _, link := range w.target.Lineage {
		if err := view.MarkWrite(childKey(link)); err != nil {
			return err
		}
	}
	return nil
}
