package wire

import (
	"bytes"
	"reflect"
	"testing"
)

var sample = Plan{
	Command: []string{"sh", "", "\xff\n"}, Env: []string{"A=b"}, Guest: []string{"/guest"}, Entries: []Entry{{Writable, "/place", "/host", 9}},
	Sidecars: []Sidecar{{10, 6}}, WritableRoot: true,
	Ports: []int64{1024, 65535}, Socket: true, Stdin: true, TempHome: true, AsRoot: true, Memory: 1 << 62, Processes: 2, Disk: 3, Temp: 4,
}

func TestEveryFieldOfAPlanSurvives(t *testing.T) {
	for field, value := range reflect.ValueOf(sample).Fields() {
		if value.IsZero() {
			t.Errorf("the sample leaves out %s", field.Name)
		}
	}
	data := Encode(&sample)
	var got Plan
	if err := Decode(data, &got); err != nil || !reflect.DeepEqual(got, sample) {
		t.Errorf("%+v, %v", got, err)
	}
	for n := range data {
		if Decode(data[:n], new(Plan)) == nil {
			t.Errorf("accepted the first %d bytes", n)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Encode(&sample))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Plan
		if Decode(data, &first) != nil {
			return
		}
		if err := Decode(Encode(&first), &second); err != nil || !bytes.Equal(Encode(&first), Encode(&second)) {
			t.Errorf("%+v became %+v: %v", first, second, err)
		}
	})
}
