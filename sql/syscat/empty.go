package syscat

// These catalogs describe kinds of object that cannot be created in txdb. They
// are empty, and exist because clients join them.
func registerEmptyTables(reg registrar) {
	reg.tables([]table{
		{name: "pg_amop", oid: 2602, columns: `oid:oid amopfamily:oid amoplefttype:oid amoprighttype:oid amopstrategy:int2
			amoppurpose:char amopopr:oid amopmethod:oid amopsortfamily:oid`},
		{name: "pg_amproc", oid: 2603, columns: `oid:oid amprocfamily:oid amproclefttype:oid amprocrighttype:oid amprocnum:int2
			amproc:regproc`},
		{name: "pg_conversion", oid: 2607, columns: `oid:oid conname:name connamespace:oid conowner:oid conforencoding:int4
			contoencoding:int4 conproc:regproc condefault:bool`},
		{name: "pg_event_trigger", oid: 3466, columns: `oid:oid evtname:name evtevent:name evtowner:oid evtfoid:oid evtenabled:char
			evttags:_text`},
		{name: "pg_foreign_data_wrapper", oid: 2328, columns: `oid:oid fdwname:name fdwowner:oid fdwhandler:oid fdwvalidator:oid
			fdwacl:_aclitem fdwoptions:_text`},
		{name: "pg_foreign_server", oid: 1417, columns: `oid:oid srvname:name srvowner:oid srvfdw:oid srvtype:text srvversion:text
			srvacl:_aclitem srvoptions:_text`},
		{name: "pg_foreign_table", oid: 3118, columns: `ftrelid:oid ftserver:oid ftoptions:_text`},
		{name: "pg_init_privs", oid: 3394, columns: `objoid:oid classoid:oid objsubid:int4 privtype:char initprivs:_aclitem`},
		{name: "pg_largeobject", oid: 2613, columns: `loid:oid pageno:int4 data:bytea`},
		{name: "pg_largeobject_metadata", oid: 2995, columns: `oid:oid lomowner:oid lomacl:_aclitem`},
		{name: "pg_parameter_acl", oid: 6243, columns: `oid:oid parname:text paracl:_aclitem`},
		{name: "pg_rules", view: true, columns: `schemaname:name tablename:name rulename:name definition:text`},
		{name: "pg_seclabel", oid: 3596, columns: `objoid:oid classoid:oid objsubid:int4 provider:text label:text`},
		{name: "pg_seclabels", view: true, columns: `objoid:oid classoid:oid objsubid:int4 objtype:text objnamespace:oid
			objname:text provider:text label:text`},
		{name: "pg_shseclabel", oid: 3592, columns: `objoid:oid classoid:oid provider:text label:text`},
		{name: "pg_transform", oid: 3576, columns: `oid:oid trftype:oid trflang:oid trffromsql:regproc trftosql:regproc`},
		{name: "pg_user_mapping", oid: 1418, columns: `oid:oid umuser:oid umserver:oid umoptions:_text`},
		{name: "pg_user_mappings", view: true, columns: `umid:oid srvid:oid srvname:name umuser:oid usename:name umoptions:_text`},
	}...)
}

// These functions are likewise asked only about objects that cannot exist.
func registerEmptyFunctions(reg registrar) {
	reg.scalar("pg_conversion_is_visible(oid) bool", always(nil))
}
