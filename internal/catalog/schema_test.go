package catalog_test

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenet-kb/tenet/internal/catalog"
)

var update = flag.Bool("update", false, "write the wire's schema again")

const schemaPath = "../../docs/wire.schema.json"

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := json.MarshalIndent(catalog.Schema(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(schemaPath, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("run `go test ./internal/catalog -update` (-want +got):\n%s", diff)
	}
}
