package ddl_test

import (
	"testing"

	"github.com/txdb/txdb/internal/testutil/golden"
)

func TestScripts(t *testing.T) { golden.Run(t, golden.Options{Shards: 3}) }
