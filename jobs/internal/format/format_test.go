package format

import (
	"errors"
	"testing"

	"evalctl/artifacts/diag"
)

type stored struct {
	Name  string `json:"name"`
	Round int    `json:"round"`
}

func TestDecodeReadsKnownVersions(t *testing.T) {
	var got stored
	err := Decode("it", []byte(`{"format_version": 2, "name": "a", "round": 3}`), 2, &got)
	if err != nil || got != (stored{"a", 3}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNewerVersionIsNotTakenForDamage(t *testing.T) {
	var got stored
	err := Decode("it", []byte(`{"format_version": 3, "round": "of another type", "name": "a"}`), 2, &got)
	newer, ok := errors.AsType[*NewerError](err)
	if !ok || newer.Version != 3 || !diag.Is(err, diag.FormatNewer) || got.Name != "a" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDamageIsNotTakenForANewerVersion(t *testing.T) {
	for _, data := range []string{`{"format_version": 3`, `{"format_version": 1, "round": "x"}`, ``} {
		if err := Decode("it", []byte(data), 2, &stored{}); err == nil || diag.Is(err, diag.FormatNewer) {
			t.Errorf("%s: got %v", data, err)
		}
	}
}
