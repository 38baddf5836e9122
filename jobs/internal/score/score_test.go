package score

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"evalctl/exec"
	"evalctl/jobs/internal/redact"
)

func TestNoCutExposesPartOfASecret(t *testing.T) {
	const secret, size = "SECRET-VALUE", 90
	r := redact.New([]string{secret}, nil)
	for at := 0; at+len(secret) <= size; at++ {
		text := []byte(strings.Repeat(".", at) + secret + strings.Repeat(".", size-at-len(secret)))
		for n := 1; n < size; n++ {
			head := text[:min(size, n+r.Margin())]
			tail := text[max(len(head), size-n/2-r.Margin()):]
			for _, want := range []int{n / 2, size} {
				got, _ := Tail(r, exec.Output{Head: head, Tail: tail, Size: size}, want)
				if rest := strings.NewReplacer("[REDACTED]", "", ".", "").Replace(string(got)); rest != "" {
					t.Fatalf("with the secret at %d and a cap of %d, the last %d bytes are %q", at, n, want, got)
				}
			}
		}
	}
}

// What decodeJSON accepts, the standard library must accept and read alike.
func FuzzDecodeJSON(f *testing.F) {
	for _, seed := range []string{`{"ok": true, "findings": [1e999, {"a": null}]}`, `{"a": 1, "a": 2}`, `[1,]`, `{"a"}`,
		`[}`, `1 2`, `]`, "\"\xff\"", ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := decodeJSON(data)
		if err != nil {
			return
		}
		var want any
		dec := json.NewDecoder(bytes.NewReader(data))
		dec.UseNumber()
		if !json.Valid(data) || dec.Decode(&want) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("read %q as %#v, want %#v", data, got, want)
		}
	})
}
