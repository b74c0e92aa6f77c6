import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Prints what pgJDBC's metadata calls say of sql/schema.sql. The argument is a JDBC URL. */
public class Metadata {
    public static void main(String[] args) throws SQLException {
        try (Connection c = DriverManager.getConnection(args[0])) {
            DatabaseMetaData m = c.getMetaData();
            System.out.println(List.of(m.getMaxColumnsInIndex(), m.getMaxTableNameLength(), m.getDefaultTransactionIsolation(), m.getSQLKeywords().contains("vacuum")));
            print("schemas", m.getSchemas(null, "%h%"));
            print("client info", m.getClientInfoProperties());
            print("function", m.getFunctions(null, "pg_catalog", "pg_my_temp_schema"), "FUNCTION_NAME", "FUNCTION_TYPE");
            print("function columns", m.getFunctionColumns(null, "pg_catalog", "repeat", "%"), "COLUMN_TYPE", "TYPE_NAME");
            for (String schema : List.of("public", "shop", "Odd Schema")) {
                print("types", m.getUDTs(null, schema, "%", new int[] {java.sql.Types.DISTINCT}));
                print("procedures", m.getProcedures(null, schema, "%"));
                print("procedure columns", m.getProcedureColumns(null, schema, "%", "%"));
                print("relations", m.getTables(null, schema, "%", null));
                print("columns", m.getColumns(null, schema, "%", "%"));
                print("privileges", m.getTablePrivileges(null, schema, "%"));
                for (ResultSet tables = m.getTables(null, schema, "%", new String[] {"TABLE"}); tables.next(); ) {
                    String table = tables.getString("TABLE_NAME");
                    print("primary key", m.getPrimaryKeys(null, schema, table));
                    print("imported keys", m.getImportedKeys(null, schema, table));
                    print("exported keys", m.getExportedKeys(null, schema, table));
                    print("cross references", m.getCrossReference(null, "shop", "orders", null, schema, table));
                    print("row identifier", m.getBestRowIdentifier(null, schema, table, DatabaseMetaData.bestRowSession, true));
                    print("column privileges", m.getColumnPrivileges(null, schema, table, "id"));
                    print("indexes", m.getIndexInfo(null, schema, table, false, true),
                        "INDEX_NAME", "NON_UNIQUE", "TYPE", "ORDINAL_POSITION", "COLUMN_NAME", "ASC_OR_DESC", "FILTER_CONDITION");
                }
            }
            for (ResultSet types = m.getTypeInfo(); types.next(); ) {
                if (List.of("int4", "numeric", "_text", "mood").contains(types.getString("TYPE_NAME"))) {
                    System.out.println(types.getString("TYPE_NAME") + " " + types.getInt("DATA_TYPE") + " " + types.getInt("PRECISION"));
                }
            }
        }
    }

    /** Prints the named columns or else all, in sorted rows, since the driver's order has ties. */
    static void print(String title, ResultSet rows, String... columns) throws SQLException {
        List<String> lines = new ArrayList<>();
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|", title + ": ", "");
            for (int i = 0; i < (columns.length > 0 ? columns.length : rows.getMetaData().getColumnCount()); i++) {
                line.add(columns.length > 0 ? rows.getString(columns[i]) : rows.getString(i + 1));
            }
            lines.add(line.toString());
        }
        lines.stream().sorted().forEach(System.out::println);
    }
}
