package statistics

import (
	"strconv"

	"github.com/txdb/txdb/planner/optimize"
	"github.com/txdb/txdb/sql/types"
)

// A table's record is named by its file node. Its value is a list of values in their stored form: recordFormat, the rows,
// and for each column its type, distinct values, fraction of NULLs, width, the lengths of its two lists, each common value with its
// frequency, and the histogram.
// A record of another format is ignored, since statistics can always be gathered again.
const recordFormat = 1

func recordName(fileNode uint32) string { return strconv.FormatUint(uint64(fileNode), 10) }

// Restore loads the stored statistics of the file nodes that exist, and deletes the others.
func (c *Cache) Restore(exists func(fileNode uint32) bool) error {
	records, err := c.db.LoadStatistics()
	var dropped []uint32
	for name, value := range records {
		number, _ := strconv.ParseUint(name, 10, 32) // recordName wrote it
		fileNode := uint32(number)
		statistics, ok := decode(value)
		if !ok || !exists(fileNode) {
			dropped = append(dropped, fileNode)
			continue
		}
		t := c.table(fileNode)
		v := &Version{Statistics: statistics, table: t, restored: true}
		t.current.Store(v)
		t.published.Store(v)
		t.stored.Store(true)
	}
	c.deleteRecords(dropped...)
	return err
}

// store writes the records of some versions, in one batch.
func (c *Cache) store(versions []*Version) {
	c.storing.Lock()
	defer c.storing.Unlock()
	records := map[string][]byte{}
	for _, v := range versions {
		if !v.durable {
			continue
		}
		v.table.stored.Store(true) // before the check, so that a concurrent Forget is either seen here or deletes the record
		if entry, _ := c.tables.Load(v.table.fileNode); entry == v.table {
			records[recordName(v.table.fileNode)] = encode(v.Statistics)
		}
	}
	c.db.SaveStatistics(records)
}

func (c *Cache) deleteRecords(fileNodes ...uint32) {
	c.storing.Lock()
	defer c.storing.Unlock()
	records := map[string][]byte{}
	for _, fileNode := range fileNodes {
		records[recordName(fileNode)] = nil
	}
	c.db.SaveStatistics(records)
}

func encode(s optimize.Statistics) (record []byte) {
	add := func(values ...types.Value) {
		for _, v := range values {
			record = types.AppendValue(record, v)
		}
	}
	add(types.NewInt(recordFormat), types.NewFloat(s.Rows))
	for _, c := range s.Columns {
		add(types.NewInt(int64(c.Type)), types.NewFloat(c.Distinct), types.NewFloat(c.NullFraction), types.NewInt(int64(c.Width)))
		add(types.NewInt(int64(len(c.Common))), types.NewInt(int64(len(c.Histogram))))
		for i, v := range c.Common {
			add(v, types.NewFloat(c.Frequencies[i]))
		}
		add(c.Histogram...)
	}
	return record
}

func decode(record []byte) (s optimize.Statistics, ok bool) {
	next := func() (v types.Value) {
		v, record = types.DecodeValue(record)
		return v
	}
	if next().Int() != recordFormat {
		return s, false
	}
	s.Rows = next().Float()
	for len(record) > 0 {
		var c optimize.ColumnStatistics
		c.Type = uint32(next().Int())
		c.Distinct = next().Float()
		c.NullFraction = next().Float()
		c.Width = int(next().Int())
		common, bounds := next().Int(), next().Int()
		for range common {
			c.Common = append(c.Common, next())
			c.Frequencies = append(c.Frequencies, next().Float())
		}
		for range bounds {
			c.Histogram = append(c.Histogram, next())
		}
		s.Columns = append(s.Columns, c)
	}
	return s, true
}
