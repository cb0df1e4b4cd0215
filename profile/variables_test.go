package profile

import (
	"reflect"
	"testing"
)

func TestNoVariablesDifferFromNoRecordOfThem(t *testing.T) {
	for _, want := range []map[string]string{nil, {}, {"OMP_PLACES": "\xff"}} {
		data, err := encodeFile([]section{{tagNode, &Node{Variables: want}}})
		if err != nil {
			t.Fatal(err)
		}
		if node, err := new(decoder).node(data); err != nil || !reflect.DeepEqual(node.Variables, want) {
			t.Errorf("%#v became %+v, %v", want, node, err)
		}
	}
}
