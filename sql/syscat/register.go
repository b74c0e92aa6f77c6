package syscat

import "github.com/txdb/txdb/sql/catalog"

// Register adds pg_catalog and information_schema, and their functions.
func Register(r *catalog.Registry) {
	reg := registrar{r}
	registerACL(reg)
	registerAggregates(reg)
	registerComments(reg)
	registerTriggers(reg)
	registerConstraints(reg)
	registerDefinitions(reg)
	registerDepend(reg)
	registerDescribe(reg)
	registerEmptyTables(reg)
	registerEmptyFunctions(reg)
	registerExtensions(reg)
	registerInheritance(reg)
	registerInput(reg)
	registerPartitionDefinitions(reg)
	registerLanguage(reg)
	registerLookups(reg)
	registerOpclasses(reg)
	registerPolicies(reg)
	registerPrivileges(reg)
	registerProcedures(reg)
	registerRelations(reg)
	registerRoles(reg)
	registerTypeIO(reg)
	registerServer(reg)
	registerStandardTables(reg)
	registerStandardConstraints(reg)
	registerStandardTypes(reg)
	registerStandardUsage(reg)
	registerStatistics(reg)
	registerStatisticsObjects(reg)
	registerStorage(reg)
	registerTextSearch(reg)
	registerTypes(reg)
	registerCollations(reg)
	registerRanges(reg)
	registerViews(reg)
}
