package catalog

import "github.com/txdb/txdb/sql/types"

// ReservableOption is the option of a column that makes an addition to it a reservation.
const ReservableOption = "txdb.reservable"

// Reservable reports whether the column takes reservations.
func (c *Column) Reservable() bool {
	if len(c.Options) == 0 || c.Dropped {
		return false
	}
	on, _ := types.ParseBool(Option(c.Options, ReservableOption))
	return on
}

// ReservableColumns returns the positions of those that take reservations.
func (r *Relation) ReservableColumns() (positions []int) {
	for i := range r.Columns {
		if r.Columns[i].Reservable() {
			positions = append(positions, i)
		}
	}
	return positions
}

// DefinedBy reports whether the descriptor was committed by the time of a snapshot. Two transactions
// agree on what a reservation can change if each uses reservations only under such a descriptor.
func (r *Relation) DefinedBy(snapshot uint64) bool {
	return r.committed != 0 && r.committed <= snapshot
}
