import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.Objects;
import java.util.UUID;
import javax.sql.XAConnection;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.postgresql.PGConnection;
import org.postgresql.xa.PGXADataSource;

/** Everyday work through pgJDBC. The argument is a JDBC URL. */
public class Jdbc {
    interface Action {
        void run() throws Exception;
    }

    record Branch(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier) implements Xid {}

    public static void main(String[] args) throws Exception {
        try (Connection c = DriverManager.getConnection(args[0])) {
            equal(c.isValid(30), true);
            types(c);
            calls(c);
            batches(c);
            updatableResults(c);
            transactions(c);
            twoPhaseCommit(c, args[0]);
            repeatableRead(args[0]);
        }
    }

    static void equal(Object got, Object want) {
        if (!Objects.deepEquals(got, want)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    static void calls(Connection c) throws SQLException {
        var call = c.prepareCall("{? = call upper(?)}");
        call.registerOutParameter(1, java.sql.Types.VARCHAR);
        call.setString(2, "a");
        call.execute();
        equal(call.getString(1), "A");
    }

    /** Returns the SQLSTATE or XA code that an action fails with. */
    static Object failure(Action action) throws Exception {
        try {
            action.run();
            return "no failure";
        } catch (SQLException e) {
            return e.getSQLState();
        } catch (XAException e) {
            return e.errorCode;
        }
    }

    static void execute(Connection c, String sql) throws SQLException {
        c.createStatement().execute(sql);
    }

    static ResultSet next(ResultSet rows) throws SQLException {
        equal(rows.next(), true);
        return rows;
    }

    static Object value(Connection c, String sql) throws SQLException {
        return next(c.createStatement().executeQuery(sql)).getObject(1);
    }

    static void types(Connection c) throws Exception {
        Object[][] samples = {
            {"bool", true}, {"int2", (short) -3}, {"int4", 7}, {"int8", Long.MIN_VALUE}, {"float4", 1.5f}, {"float8", 0.1},
            {"numeric(12, 4)", new BigDecimal("-1234567.0100")}, {"text", "it's \u00e9"}, {"char(3)", "ab "}, {"bytea", new byte[] {0, -1}},
            {"date", java.sql.Date.valueOf("2020-02-29")}, {"time", java.sql.Time.valueOf("23:59:01")},
            {"timestamp", java.sql.Timestamp.valueOf("1969-12-31 23:59:59.123456")}, {"date", LocalDate.of(1, 1, 1)},
            {"timestamp", LocalDateTime.of(2024, 3, 31, 2, 30)}, {"timestamptz", OffsetDateTime.parse("2024-03-31T02:30Z")},
            {"uuid", UUID.fromString("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")},
        };
        for (int i = 0; i < samples.length; i++) {
            execute(c, "CREATE TABLE t" + i + " (v " + samples[i][0] + ")");
            PreparedStatement insert = c.prepareStatement("INSERT INTO t" + i + " VALUES (?) RETURNING v");
            Object sample = samples[i][1];
            insert.setObject(1, sample);
            for (int run = 0; run < 7; run++) { // results turn binary after five runs
                ResultSet row = next(insert.executeQuery());
                equal(sample instanceof byte[] ? row.getBytes(1) : row.getObject(1, sample.getClass()), sample);
            }
        }
        execute(c, "CREATE TYPE mood AS ENUM ('sad', 'glad')");
        PreparedStatement arrays = c.prepareStatement("SELECT ? || 3, ?, ?::jsonb, {fn ucase('x')}");
        arrays.setArray(1, c.createArrayOf("int4", new Integer[] {1, null}));
        arrays.setArray(2, c.createArrayOf("mood", new String[] {"glad"}));
        arrays.setString(3, "{\"a\":1}");
        ResultSet row = next(arrays.executeQuery());
        equal(row.getArray(1).getArray(), new Integer[] {1, null, 3});
        equal(row.getArray(2).getArray(), new String[] {"glad"});
        equal(row.getObject(3) + row.getString(4), "{\"a\": 1}X");
    }

    static void batches(Connection c) throws Exception {
        execute(c, "CREATE TABLE items (id serial PRIMARY KEY, name varchar(9) NOT NULL UNIQUE)");
        PreparedStatement insert = c.prepareStatement("INSERT INTO items (name) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
        equal(insert.getParameterMetaData().getParameterTypeName(1), "varchar");
        for (String name : new String[] {"a", "b", "c"}) {
            insert.setString(1, name);
            insert.addBatch();
        }
        equal(insert.executeBatch(), new int[] {1, 1, 1});
        equal(next(next(insert.getGeneratedKeys())).getInt("id"), 2);
        insert.addBatch();
        equal(failure(insert::executeBatch), "23505");
        equal(c.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY items (name) FROM STDIN CSV", new StringReader("d\ne\n")), 2L);

        ResultSetMetaData m = c.createStatement().executeQuery("SELECT id, name AS label FROM items").getMetaData();
        equal(m.getTableName(1) + " " + m.isAutoIncrement(1) + " " + m.getColumnTypeName(1), "items true serial");
        equal(m.getColumnLabel(2) + " " + m.getPrecision(2) + " " + m.isNullable(2), "label 9 0");
    }

    static void updatableResults(Connection c) throws Exception {
        Statement s = c.createStatement(ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_UPDATABLE);
        ResultSet row = next(s.executeQuery("SELECT * FROM items WHERE id = 1"));
        row.updateString("name", "z");
        row.updateRow();
        equal(value(c, "SELECT name FROM items WHERE id = 1"), "z");
    }

    static void transactions(Connection c) throws Exception {
        c.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
        equal(c.getTransactionIsolation(), Connection.TRANSACTION_SERIALIZABLE);
        c.setClientInfo("ApplicationName", "renamed");
        equal(c.getClientInfo("ApplicationName") + " " + c.getSchema(), "renamed public");
        c.setAutoCommit(false);
        Statement paged = c.createStatement();
        paged.setFetchSize(2);
        ResultSet rows = next(paged.executeQuery("SELECT name FROM items ORDER BY id"));
        Savepoint start = c.setSavepoint();
        equal(c.createStatement().executeUpdate("DELETE FROM items"), 5);
        equal(next(next(next(rows))).getString(1), "d");
        Statement slow = c.createStatement();
        slow.setQueryTimeout(1);
        equal(failure(() -> slow.execute("SELECT pg_sleep(60)")), "57014");
        c.rollback(start);
        equal(value(c, "SELECT count(*) FROM items"), 5L);
        c.commit();
        c.setReadOnly(true);
        equal(failure(() -> execute(c, "DELETE FROM items")), "25006");
        c.rollback();
        c.setAutoCommit(true);
    }

    static void repeatableRead(String url) throws Exception {
        try (Connection reader = DriverManager.getConnection(url); Connection writer = DriverManager.getConnection(url)) {
            execute(writer, "CREATE TABLE counter AS SELECT 1 AS n");
            reader.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            reader.setAutoCommit(false);
            equal(value(reader, "SELECT sum(n) FROM counter"), 1L);
            execute(writer, "UPDATE counter SET n = 2; INSERT INTO counter VALUES (3)");
            equal(value(reader, "SELECT sum(n) FROM counter"), 1L);
            equal(failure(() -> execute(reader, "UPDATE counter SET n = 4")), "40001");
        }
    }

    static void twoPhaseCommit(Connection observer, String url) throws Exception {
        PGXADataSource source = new PGXADataSource();
        source.setUrl(url);
        Xid[] branches = new Xid[2];
        for (int i = 0; i < branches.length; i++) {
            branches[i] = new Branch(7, new byte[] {-1, -2, 0}, new byte[] {(byte) i});
            XAConnection first = source.getXAConnection();
            Connection c = first.getConnection();
            first.getXAResource().start(branches[i], XAResource.TMNOFLAGS);
            execute(c, "INSERT INTO items (name) SELECT 'xa" + i + "' || n FROM generate_series(1, 9) n");
            first.getXAResource().end(branches[i], XAResource.TMSUCCESS);
            equal(first.getXAResource().prepare(branches[i]), XAResource.XA_OK);
            first.close();
        }
        String added = "SELECT count(*) || coalesce(max(name), '') FROM items WHERE name LIKE 'xa%'";
        equal(value(observer, added), "0");
        XAConnection second = source.getXAConnection();
        XAResource manager = second.getXAResource();
        equal(Arrays.stream(manager.recover(XAResource.TMSTARTRSCAN)).mapToInt(x -> x.getBranchQualifier()[0]).sorted().toArray(), new int[] {0, 1});
        manager.commit(branches[0], false);
        manager.rollback(branches[1]);
        equal(failure(() -> manager.commit(branches[1], false)), XAException.XAER_NOTA);
        equal(value(observer, added), "9xa09");
        second.close();
    }
}
