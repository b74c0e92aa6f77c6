package admin

// indexBuildRows lists the builds of indexes. txdb has no blocks, so those columns count rows too, for the queries that divide them.
func indexBuildRows(c caller, add func(row)) error {
	for _, backend := range c.Server().Backends() {
		s, running := backend.IndexBuild()
		if !running {
			continue
		}
		a := backend.Activity()
		details := row{
			"relid": s.Table, "index_relid": s.Index, "command": s.Command, "phase": s.Phase,
			"lockers_total": s.Lockers, "lockers_done": s.LockersDone, "current_locker_pid": int(s.Locker),
			"blocks_total": s.Rows, "blocks_done": s.RowsDone, "tuples_total": s.Rows, "tuples_done": s.RowsDone,
			"partitions_total": 0, "partitions_done": 0,
		}
		if !c.mayWatch(a) {
			for column := range details {
				details[column] = nil
			}
		}
		add(details.With(row{"pid": int(a.PID), "datid": a.DatabaseOID, "datname": a.Database}))
	}
	return nil
}
