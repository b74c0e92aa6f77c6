package main

// workload is a load that runs on both txdb and PostgreSQL, and gives one ratio.
type workload struct {
	name          string
	target        float64 // the ratio of txdb's rate to PostgreSQL's that the project aims for
	scale, shards int
	level         string
	args          []string // for pgbench; if nil, the workload is pgbench's loading, in rows a second
	script        string   // a custom script for pgbench
	setup         string   // SQL to run after the data is loaded
	oneClient     bool
	stock         bool    // see stockRound
	sysbench      string  // the workload, if sysbench drives instead
	tpcc          string  // the isolation level, if it is TPC-C: RC or SER
	loadTarget    float64 // if set, the loading of TPC-C gets a row too, with this target
	clients       int     // in place of the flag's
	cacheMB       int     // in place of 1 GB
	replicated    bool    // three nodes, against a primary with two standbys
	gateway       bool    // txdb's clients connect to a node that is not the SQL leader
	slow          bool    // runs only when asked for
}

var workloads = []workload{
	{name: "select", target: 1.7, scale: 10, shards: 1, args: []string{"-S", "-M", "prepared"}},
	{name: "select-simple", target: 2.7, scale: 10, shards: 1, args: []string{"-S", "-M", "simple"}},
	{name: "tpcb", target: 1.7, scale: 10, shards: 1, args: []string{"-M", "prepared"}},
	{name: "tpcb-hot", target: 2.5, scale: 1, shards: 1, args: []string{"-M", "prepared"}},
	{
		name: "update-serializable", target: 1.6, scale: 10, shards: 1, level: "serializable",
		args: []string{"-N", "-M", "prepared", "--max-tries", "0"},
	},
	{name: "tpcb-4-shards", target: 1.1, scale: 10, shards: 4, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes", target: 1.0, scale: 10, shards: 1, replicated: true, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes-gateway", scale: 10, shards: 1, replicated: true, gateway: true, args: []string{"-M", "prepared"}},
	{name: "tpcb-3-nodes-3-shards", target: 0.8, scale: 10, shards: 3, replicated: true, args: []string{"-M", "prepared"}},
	{name: "oltp", target: 1.6, shards: 1, sysbench: "oltp_read_write"},
	{name: "load", target: 1.2, scale: 10, shards: 1},
	{
		name: "scan", target: 1.5, scale: 10, shards: 1, args: []string{"-n", "-M", "prepared"},
		script: "SELECT sum(abalance + bid) FROM pgbench_accounts WHERE bid % 2 = 0;", oneClient: true,
	},
	{
		name: "create-index", target: 1.0, scale: 1, shards: 1, args: []string{"-n"}, oneClient: true,
		setup:  "CREATE TABLE scattered AS SELECT g AS id, hashint4(g) AS n FROM generate_series(1, 1000000) g",
		script: "CREATE INDEX by_n ON scattered (n);\nDROP INDEX by_n;",
	},
	{
		name: "tpcb-function", target: 1.5, scale: 10, shards: 1, args: []string{"-n", "-M", "prepared"},
		setup: tpcbFunction, script: tpcbCall,
	},
	{
		name: "assignments", target: 1.0, scale: 1, shards: 1, args: []string{"-n", "-M", "prepared"},
		setup: assignmentLoop, script: "SELECT add_up(1000000);", oneClient: true,
	},
	{name: "reserve", target: 10, shards: 1, clients: 64, stock: true, args: []string{"-n", "-M", "prepared"}, script: takeOne},
	{name: "tpcc", target: 2.0, shards: 1, tpcc: "RC", loadTarget: 1.2},
	{name: "tpcc-serializable", target: 2.2, shards: 1, tpcc: "SER"},
	{name: "tpcc-4-shards", shards: 4, tpcc: "RC"},
	{name: "select-scale-100", scale: 100, shards: 1, args: []string{"-S", "-M", "prepared"}, slow: true},
	{name: "tpcb-scale-100", target: 1.0, scale: 100, shards: 1, args: []string{"-M", "prepared"}, slow: true},
	// PostgreSQL holds scale 35 in 530 MB.
	{name: "select-over-cache", target: 1.2, scale: 35, shards: 1, cacheMB: 128, args: []string{"-S", "-M", "prepared"}},
	{name: "tpcb-over-cache", target: 1.2, scale: 35, shards: 1, cacheMB: 128, args: []string{"-M", "prepared"}},
	{name: "tpcb-500-clients", scale: 10, shards: 1, clients: 500, args: []string{"-M", "prepared"}, slow: true},
}

const (
	tpcbFunction = `CREATE FUNCTION tpcb(account int, teller int, branch int, amount int) RETURNS int LANGUAGE plpgsql AS $$
		DECLARE balance int;
		BEGIN
			UPDATE pgbench_accounts SET abalance = abalance + amount WHERE aid = account;
			SELECT abalance INTO balance FROM pgbench_accounts WHERE aid = account;
			UPDATE pgbench_tellers SET tbalance = tbalance + amount WHERE tid = teller;
			UPDATE pgbench_branches SET bbalance = bbalance + amount WHERE bid = branch;
			INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (teller, branch, account, amount, CURRENT_TIMESTAMP);
			RETURN balance;
		END $$`
	// tpcbCall is for scale 10.
	tpcbCall = `\set account random(1, 1000000)
\set teller random(1, 100)
\set branch random(1, 10)
\set amount random(-5000, 5000)
SELECT tpcb(:account, :teller, :branch, :amount);`

	assignmentLoop = `CREATE FUNCTION add_up(n int) RETURNS bigint LANGUAGE plpgsql AS $$
		DECLARE total bigint := 0;
		BEGIN
			FOR i IN 1..n LOOP
				total := total + i;
			END LOOP;
			RETURN total;
		END $$`
)

const accountsPerScale = 100_000

func quickWorkloadNames() []string { return workloadNames(func(w workload) bool { return !w.slow }) }

func slowWorkloadNames() []string { return workloadNames(func(w workload) bool { return w.slow }) }

func workloadNames(include func(workload) bool) (names []string) {
	for _, w := range workloads {
		if include(w) {
			names = append(names, w.name)
		}
	}
	return names
}
