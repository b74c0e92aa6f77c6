package executor

import "github.com/txdb/txdb/txn/image"

// Freeze returns an image of all data, in which a sequence that is not in use skips no value.
func (e *Engine) Freeze() (*image.Image, error) {
	if err := e.sequences.Release(); err != nil {
		return nil, err
	}
	return e.db.Freeze()
}
