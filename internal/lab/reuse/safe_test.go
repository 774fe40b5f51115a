package reuse

import (
	"reflect"
	"testing"

	"github.com/twomachine/twomachine/topology"
)

func TestAFieldIsUnsafeUntilItIsListed(t *testing.T) {
	type settings struct{ Known, Added string }
	list := map[reflect.Type][]string{reflect.TypeFor[settings](): {"Known"}}
	for value, want := range map[settings]string{{Known: "x"}: "", {Added: "x"}: "added"} {
		if got := unlistedField([]any{value}, list); got != want {
			t.Errorf("%+v: got %q, want %q", value, got, want)
		}
	}
}

func TestEveryListedFieldExists(t *testing.T) {
	for _, list := range []map[reflect.Type][]string{restorableFields, networkSafeFields} {
		for of, names := range list {
			for _, name := range names {
				if _, found := of.FieldByName(name); !found {
					t.Errorf("%v has no field %s", of, name)
				}
			}
		}
	}
}

func TestAKeyIgnoresOnlyPositions(t *testing.T) {
	at := func(name string, line int) topology.Network {
		return topology.Network{Name: name, Pos: topology.Pos{File: `a "b".yaml`, Line: line}}
	}
	if keyOf(at("a", 1)) != keyOf(at("a", 2)) || keyOf(at("a", 1)) == keyOf(at("b", 1)) {
		t.Error(keyOf(at("a", 1)), keyOf(at("a", 2)), keyOf(at("b", 1)))
	}
}
