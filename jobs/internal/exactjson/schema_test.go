package exactjson

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func validate(t *testing.T, schema, value string) error {
	t.Helper()
	s, err := ParseSchema([]byte(schema))
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	dec := json.NewDecoder(strings.NewReader(value))
	dec.UseNumber()
	var decoded any
	if err := dec.Decode(&decoded); err != nil {
		t.Fatalf("%s: %v", value, err)
	}
	return s.Validate(decoded)
}

func TestNumbersAreJudgedAsWritten(t *testing.T) {
	for _, c := range []struct{ schema, accepts, refuses string }{
		{`{"const": 9007199254740993}`, `9007199254740993 9007199254740993.0`, `9007199254740992 "9007199254740993"`},
		{`{"enum": [{"a": [18446744073709551617]}]}`, `{"a":[18446744073709551617]}`, `{"a":[18446744073709551616]}`},
		{`{"const": 0.1}`, `0.1 1e-1 0.10`, `0.10000000000000000001`},
		{`{"const": null}`, `null`, `0`},
		{`{"type": "integer"}`, `1.0 1e3`, `1.00000000000000000001`},
		{`{"uniqueItems": true}`, `[18446744073709551616,18446744073709551617]`, `[1,1.0]`},
		{`{"maximum": 9223372036854775807}`, `9223372036854775807`, `9223372036854775808`},
		{`{"minimum": 9007199254740993}`, `9007199254740993`, `9007199254740992`},
		{`{"minimum": 0.1, "maximum": 0.3}`, `0.1 0.3 "x"`, `0.09999999999999999999 0.30000000000000000001 0 1`},
		{`{"exclusiveMinimum": 0.3, "exclusiveMaximum": 1.1}`, `0.30000000000000000001 1.09999999999999999999`, `0.3 1.1`},
		{`{"multipleOf": 0.01}`, `19.99 0.07 -19.99 0 1e308 "x"`, `19.995`},
		{`{"multipleOf": 2}`, `9007199254740994`, `9007199254740993`},
		{`{"not": {"multipleOf": 0.01}}`, `19.995`, `19.99`},
		{`{"$defs": {"p": {"multipleOf": 0.01}}, "items": {"$ref": "#/$defs/p"}}`, `[19.99,0.07]`, `[19.99,0.071]`},
		{`{"unevaluatedProperties": {"const": 9007199254740993}}`, `{"a":9007199254740993}`, `{"a":9007199254740992}`},
		{`{"type": "object"}`, `{"a":1e-400} {"a":[1e9999999]}`, `1e-400 1e9999999`},
		{`{"items": {"type": "number", "not": {"enum": ["a"]}}}`, `[1e-9999999,1e400]`, `["a",1e9999999]`},
		{`{"properties": {"b": {"minimum": 0}}}`, `{"a":1e-400,"b":1} {"b":1e-400} {"b":1e400}`, `{"b":-1e-400} {"b":-1e400}`},
		{`{"items": {"multipleOf": 2}}`, `[1e400,2e400,3e400,4e400,5e400,6e400,7e400,8e400,9e400,10e400,-1e400]`, `[1e-400]`},
		{`{"maxLength": 2e0, "minLength": 1.0}`, `"ab"`, `"abc" ""`},
		{`{"$schema": "http://json-schema.org/draft-07/schema", "items": [{"multipleOf": 0.01}]}`, `[19.99,0.001]`, `[0.001]`},
		{`{"$schema": "https://json-schema.org/draft/2020-12/schema#", "prefixItems": [false]}`, `[]`, `[1]`},
	} {
		for value := range strings.FieldsSeq(c.accepts) {
			if err := validate(t, c.schema, value); err != nil {
				t.Errorf("%s refuses %s: %v", c.schema, value, err)
			}
		}
		for value := range strings.FieldsSeq(c.refuses) {
			if err := validate(t, c.schema, value); err == nil || errors.Is(err, ErrUndecided) {
				t.Errorf("%s gives %v for %s", c.schema, err, value)
			}
		}
	}
}

func TestManyExceptions(t *testing.T) {
	const schema = `{"items": {"multipleOf": 0.01}}`
	var prices []string
	for cents := range 2000 {
		prices = append(prices, fmt.Sprintf("%d.%02d", cents/100, cents%100))
	}
	list := strings.Join(prices, ",")
	if err := validate(t, schema, "["+list+"]"); err != nil {
		t.Error(err)
	}
	for _, last := range []string{"10.005", "10.00000000000000000001"} {
		if err := validate(t, schema, "["+list+","+last+"]"); err == nil || !strings.Contains(err.Error(), "multipleOf") {
			t.Errorf("with %s: got %v", last, err)
		}
	}
}

func TestWhatWouldTakeTooLongIsUndecided(t *testing.T) {
	var alike []string
	for i := range 1000 {
		alike = append(alike, fmt.Sprintf("1%030d", i))
	}
	for _, value := range []string{"1e1000", "1e-99999999999999999999", "0." + strings.Repeat("1", 2000), strings.Join(alike, ",")} {
		if err := validate(t, `{"items": {"multipleOf": 2}}`, "["+value+"]"); !errors.Is(err, ErrUndecided) {
			t.Errorf("%.40s: got %v", value, err)
		}
	}
}

func TestInt(t *testing.T) {
	for text, want := range map[json.Number]int{"4096": 4096, "4096.0": 4096, "1e3": 1000, "1.5E+1": 15, "-0.0": 0} {
		if got, ok := Int(text); !ok || got != want {
			t.Errorf("%s is %d, %t", text, got, ok)
		}
	}
	for _, text := range []json.Number{"1.5", "1e30", "1e999999", "1.0000000000000000001", `"1"`, "true", "null", ""} {
		if got, ok := Int(text); ok {
			t.Errorf("%s is %d", text, got)
		}
	}
}
