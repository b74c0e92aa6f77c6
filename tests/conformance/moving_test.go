//go:build conformance

package conformance

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/txdb/txdb/internal/testutil/harness"
)

// shopSchema has a sequence that was never used, a table without a key, and triggers and foreign keys that must not act twice.
const shopSchema = `CREATE SCHEMA "Shop"; CREATE TYPE status AS ENUM ('open', 'paid'); CREATE SEQUENCE unused;
	CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, orders int NOT NULL DEFAULT 0);
	CREATE TABLE "Shop".orders (id bigserial PRIMARY KEY, customer int REFERENCES customers ON DELETE CASCADE, state status,
		total float8, at timestamptz DEFAULT now(), details jsonb);
	CREATE TABLE visits (page text, t int);
	CREATE FUNCTION count_order() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN UPDATE customers SET orders = orders + 1 WHERE id = NEW.customer; RETURN NULL; END $$;
	CREATE TRIGGER counted AFTER INSERT ON "Shop".orders FOR EACH ROW EXECUTE FUNCTION count_order();`

const shopping = `INSERT INTO customers (name) SELECT 'c' || g FROM generate_series(1, 10) g;
	INSERT INTO "Shop".orders (customer, state, total, details) SELECT id, 'open', random(), '{"b": 1, "a": []}' FROM customers;
	UPDATE "Shop".orders SET state = 'paid' WHERE id % 2 = 0;
	DELETE FROM customers WHERE id = (SELECT min(id) FROM customers);
	INSERT INTO visits VALUES ('home', 0), ('home', 0); UPDATE visits SET t = t + 1;`

// TestMovingGuide runs the commands of docs/moving.md, there and back.
func TestMovingGuide(t *testing.T) {
	page, err := os.ReadFile("../../docs/moving.md")
	must(t, err)
	steps := strings.Split(string(page), "\n## ")
	runSteps := func(from, to database, numbers ...int) error {
		var script string
		for _, number := range numbers {
			for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(steps[number], -1) {
				script += block[1]
			}
		}
		cmd := from.command("", "timeout", "60", "bash", "-e", "-o", "pipefail", "-c", script)
		cmd.Env = append(cmd.Env, "PATH="+tool("")+":"+os.Getenv("PATH"), "FROM="+from.server.URL(from.name), "TO="+to.server.URL(to.name))
		cmd.Stdout, cmd.Stderr = from.Output(), from.Output()
		return cmd.Run()
	}
	oracle := startLogicalPostgres(t)
	onShards(t, []int{3}, func(t *testing.T, server *harness.Server) {
		txdb, postgres := (&pair{txdb: server, postgres: oracle}).create(t)
		postgres.psql(shopSchema + shopping)
		must(t, runSteps(postgres, txdb, 1, 2))
		postgres.psql(shopping)
		must(t, runSteps(postgres, txdb, 3, 4, 5, 6))
		txdb.psql(shopping)
		must(t, runSteps(txdb, postgres, 3, 4, 5, 6))
		postgres.psql(shopping)
		must(t, runSteps(postgres, txdb, 3, 5))
		requireSame(t, txdb.psql("SELECT count(*), max(id), sum(orders), nextval('unused') FROM customers", "-At"), "36|40|84|1\n")
		txdb.psql("UPDATE visits SET page = 'Home' WHERE t = 1")
		if runSteps(postgres, txdb, 5) == nil {
			t.Error("the comparison missed a difference")
		}
	})
}
