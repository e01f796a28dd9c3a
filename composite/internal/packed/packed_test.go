package packed

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenet-kb/tenet/composite/internal/pmap"
)

func TestEveryVersionAndDifferenceAgreesWithAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	versions, plain := []Map{{}}, []map[string]string{{}}
	for batch := range 200 {
		from := random.IntN(len(versions))
		if batch%4 != 0 {
			from = len(versions) - 1
		}
		m, want, owner := versions[from], maps.Clone(plain[from]), pmap.NewOwner()
		for range random.IntN(400) {
			key, value := strconv.Itoa(random.IntN(1500)), strings.Repeat("v", random.IntN(3)*random.IntN(100))
			if batch%50 > 40 {
				value = ""
			}
			m.Set(owner, []byte(key), []byte(value))
			if want[key] = value; value == "" {
				delete(want, key)
			}
		}
		versions, plain = append(versions, m), append(plain, want)
	}
	for i, m := range versions {
		got, size := map[string]string{}, 0
		for key, value := range m.All() {
			got[string(key)], size = string(m.Get(key)), size+len(key)+len(value)
		}
		if !maps.Equal(got, plain[i]) || m.Len() != len(got) || m.Bytes() != size {
			t.Fatalf("version %d has %d keys in %d bytes, want %d in %d", i, m.Len(), m.Bytes(), len(plain[i]), size)
		}
		other := random.IntN(len(versions))
		Diff(m, versions[other], func(key, was, now []byte) {
			if got[string(key)] != string(was) || string(was) == string(now) {
				t.Fatalf("from version %d to %d, %s went from %q to %q", i, other, key, was, now)
			}
			if got[string(key)] = string(now); now == nil {
				delete(got, string(key))
			}
		})
		if !maps.Equal(got, plain[other]) {
			t.Fatalf("the difference from version %d does not lead to %d", i, other)
		}
	}
}
