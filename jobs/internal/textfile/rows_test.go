package textfile_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"evalctl/jobs/internal/textfile"
)

func TestRows(t *testing.T) {
	const a, b = `{"a":1}`, `{"b":2}`
	const nan = textfile.NotFinite
	for _, tt := range []struct{ name, path, text, want string }{
		{"as Python writes them", "", `{"a":[NaN, -Infinity],"NaN":"NaN","b":"\ud83d"}`,
			`1 {"a":[` + nan + "," + nan + `],"NaN":"NaN","b":"\ud83d"}`},
		{"no NaN after all", "", `{"a":1NaN}`, "line 1: invalid character 'N'"},
		{"in a document", "rows", "{\"note\": \"]\\\"\",\r\n\"rows\": [" + a + ",\n" + b + ",], \"n\": NaN,}",
			"2 " + a + "\n3 " + b},
		{"nested", "x.1.y.z", `{"z":[` + b + `],"x":[{"y.z":[` + b + `]},{"y\u002ez":[` + a + `]}]}`, "1 " + a},
		{"in each document", "r", `{"r":[` + a + "]}\n" + `{"r":[` + b + "]}", "1 " + a + "\n2 " + b},
		{"absent", "row", `{"rows":[` + a + "]}", `line 1: the document has nothing at "row"`},
		{"no list", "r", `{"r":` + a + "}", `line 1: "r" is not a list`},
		{"no objects", "r", `{"r":[1]}`, "line 1: expected a JSON object"},
		{"twice", "r", `{"r":[],"r":[]}`, `line 1: the key "r" is repeated`},
		{"cut off after the rows", "r", `{"r":[` + a + "],\n", "1 " + a + "\nline 2: the document is not closed"},
		{"cut off in the rows", "r", `{"r":[` + a, "1 " + a + "\nline 1: the array is not closed"},
		{"no comma", "r", `{"a":1 "r":[]}`, "line 1: expected a comma or }"},
		{"open string", "r", "{\"a\":\"x\n}", "line 1: the string is not closed"},
		{"too deep", "r", strings.Repeat("[", 201), "line 1: JSON is nested deeper"},
		{"no JSON", "r", "id,task\n", `line 1: expected a JSON object, found "id"`},
	} {
		got := outlineAll(t, textfile.Rows(strings.NewReader(tt.text), 1000, tt.path))
		if !slices.EqualFunc(got, strings.Split(tt.want, "\n"), strings.HasPrefix) {
			t.Errorf("%s:\ngot  %q\nwant %q", tt.name, got, tt.want)
		}
	}
}

func TestRowsAreStreamed(t *testing.T) {
	start := `{"skipped":[` + strings.Repeat(`"x",`, 1000) + `1],"rows":[`
	rows := 0
	for _, err := range textfile.Rows(io.MultiReader(strings.NewReader(start), &repeating{text: "{},"}), 100, "rows") {
		if err != nil {
			t.Fatal(err)
		}
		rows++
		if rows == 1000 {
			return
		}
	}
	t.Errorf("only %d rows", rows)
}

func TestFindRows(t *testing.T) {
	for head, want := range map[string][]string{
		`{"tags":["a"],"x":{"train":[{"turns":[{}]}],"test":[{"a`: {"x.train", "x.test"},
		`{"rows":[{}]}` + "\n":        {"rows"},
		`{"turns":[{}]}` + "\n{\"tur": nil,
		`[{"turns":[{}]}]`:            nil,
	} {
		if got := textfile.FindRows([]byte(head)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", head, got, want)
		}
	}
}

// FuzzRows checks that the rows of a valid document are those that encoding/json finds.
func FuzzRows(f *testing.F) {
	f.Add(`{"n":[1,{"r":"]"}],"r":[{"a":"\""},{}]}`, "r")
	f.Add(`[{"a":{"b":[{"c":NaN},]}}]`, "0.a.b")
	f.Fuzz(func(t *testing.T, text, path string) {
		textfile.FindRows([]byte(text))
		got := 0
		for rec, err := range textfile.Rows(strings.NewReader(text), 1<<20, path) {
			if e, ok := errors.AsType[*textfile.Error](err); ok && e.Line > 0 && e.Hint != "" {
				return
			}
			if err != nil || !json.Valid(rec.JSON) {
				t.Fatalf("bad row %q: %v", rec.JSON, err)
			}
			got++
		}
		var document map[string]json.RawMessage
		if path == "" || strings.Contains(path, ".") || !utf8.ValidString(text) ||
			json.Unmarshal([]byte(text), &document) != nil {
			return
		}
		var want []json.RawMessage
		if err := json.Unmarshal(document[path], &want); err != nil || got != len(want) {
			t.Fatalf("got %d rows, want %d: %v", got, len(want), err)
		}
	})
}
