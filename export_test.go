package txdb

// StartWithRegistry is StartContext for a test that adds functions of its own.
var StartWithRegistry = start
