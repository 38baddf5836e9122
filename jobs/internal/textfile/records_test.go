package textfile_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"evalctl/jobs/internal/textfile"
)

// outline gives "LINE JSON" for each record, and the message of each error.
func outline(t *testing.T, r io.Reader, maxBytes int) []string {
	t.Helper()
	return outlineAll(t, textfile.Records(r, maxBytes))
}

func outlineAll(t *testing.T, records iter.Seq2[textfile.Record, error]) []string {
	t.Helper()
	var got []string
	for rec, err := range records {
		var textErr *textfile.Error
		if errors.As(err, &textErr) && textErr.Hint == "" {
			t.Errorf("%v: no hint", err)
		}
		if err != nil {
			got = append(got, err.Error())
		} else {
			got = append(got, fmt.Sprintf("%d %s", rec.Line, rec.JSON))
		}
	}
	return got
}

func TestRecords(t *testing.T) {
	const a, b = `{"a":1}`, `{"b":2}`
	long := `{"a":"` + strings.Repeat(`é\n\ud83d\ude00`, 200_000) + `"}`
	nested := func(n int) string { return `{"a":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}" }
	tests := []struct {
		name, text string
		want       []string
	}{
		{"empty", " \n", nil},
		{"line endings", a + "\r\n\r\n" + b + "\r" + a, []string{"1 " + a, "3 " + b, "4 " + a}},
		{"joined files", "\uFEFF" + a + "\n\uFEFF" + b, []string{"1 " + a, "2 " + b}},
		{"line separator", "{\"a\":\"\u2028\"}", []string{"1 {\"a\":\"\u2028\"}"}},
		{"long line", long + "\n" + b, []string{"1 " + long, "2 " + b}},
		{"pretty", "{\n\u00a0 \"a\": 1\n}\n{\n\t\"b\" : 2\n}", []string{"1 " + a, "4 " + b}},
		{"array", "[\n" + a + ",\n" + b + ",\n]\n", []string{"2 " + a, "3 " + b}},
		{"empty array", "[ ]", nil},
		{"trailing commas", `{"a":[1,],},` + "\n" + b + ",", []string{`1 {"a":[1]}`, "2 " + b}},
		{"commas in strings", `{"a":",}\",]",}`, []string{`1 {"a":",}\",]"}`}},
		{"spelling", `{"z": 1.50, "a": -0E+3, "n": null}`, []string{`1 {"z":1.50,"a":-0E+3,"n":null}`}},
		{"same key in two objects", `{"a":{"a":1}}`, []string{`1 {"a":{"a":1}}`}},
		{"deepest", nested(200), []string{"1 " + nested(200)}},
		{"too deep", nested(201), []string{"line 1: JSON is nested deeper than the limit of 200"}},

		{"pretty stops at an error", "{\n\"a\": 1,\n\"a\": 2\n}\n" + b, []string{`line 3: the key "a" is repeated`}},
		{"pretty stops at an error in its first line", "{ // why\n\"a\": 1\n}",
			[]string{"line 1: invalid character '/'"}},
		{"pretty lacks a comma", "{\"a\": 1\n\"b\": 2}", []string{`line 2: invalid character '"' after object value`}},
		{"pretty lacks a comma between objects", "{\n\"a\": [{}\n{}]}", []string{"line 3: invalid character '{'"}},
		{"not JSON at all", "id,task\n1,a\n", []string{`line 1: expected a JSON object, found "id,task"`}},
		{"pretty is cut off", "{\n\"a\": [\n", []string{"line 1: the object is not closed"}},
		{"array stops at an error", "[\n7,\n" + b + "]", []string{`line 2: expected a JSON object, found "7,"`}},
		{"array is cut off", "[\n" + a, []string{"2 " + a, "line 1: the array is not closed"}},
		{"array lacks a comma", "[" + a + "\n" + b + "]",
			[]string{"1 " + a, `line 2: expected a comma or ], found "{\"b\":2}"`}},
		{"text after the array", "[]\n" + a, []string{"line 2: text follows the array's closing ]"}},
		{"string is cut off", `{"a":"x\`, []string{"line 1: the object is not closed"}},
		{"mixed encodings", "{\"a\":\"é\"}\n{\"a\":\"\xe9\"}\n" + b,
			[]string{`1 {"a":"é"}`, "line 2: byte 0xE9 is not UTF-8, but earlier text is"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := outline(t, strings.NewReader(tt.text), 4<<20); !slices.EqualFunc(got, tt.want,
				strings.HasPrefix) {
				t.Errorf("got  %.200q\nwant %.200q", got, tt.want)
			}
		})
	}
}

func TestRecordsGoOnAfterABadLine(t *testing.T) {
	for line, cause := range map[string]string{
		`{"a":1,"\u0061":2}`: `the key "a" is repeated`,
		`# note`:             `expected a JSON object, found "# note"`,
		`{"a":1 /* x */}`:    "invalid character '/'",
		`{'a':1}`:            `invalid character '\''`,
		`{“a”:1}`:            "invalid character '“'",
		`{a:1}`:              "invalid character 'a'",
		`{"a":NaN}`:          "invalid character 'N'",
		`{"a":007}`:          "invalid character '0'",
		`{"a":[,]}`:          "invalid character ','",
		`{"a":[1,,]}`:        "invalid character ','",
		`{"a":"x`:            `invalid character '\n' in string`,
		"{\"a\":\"\t\"}":     `invalid character '\t' in string`,
		`{"a":"\d+"}`:        "invalid escape sequence `\\d`",
		`{"a":"\ud83d!"}`:    "invalid surrogate pair",
		`{"a":"\ude00"}`:     "invalid surrogate pair",
		`{"a":1`:             "the object is not closed",
		`{"a":1,`:            "the object is not closed",
		`[1]`:                `expected a JSON object, found "["`,
		`null`:               `expected a JSON object, found "null"`,
	} {
		got := outline(t, strings.NewReader("{}\n"+line+"\n"+line+"\n{}"), 100)
		if want := []string{"1 {}", "line 2: " + cause, "line 3: " + cause, "4 {}"}; !slices.EqualFunc(got, want,
			strings.HasPrefix) {
			t.Errorf("%s:\ngot  %q\nwant %q", line, got, want)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

func TestRecordsLimit(t *testing.T) {
	for start, fill := range map[string]endless{`{"a":"`: 'x', `{"a":`: '1', `{`: '\n'} {
		got := outline(t, io.MultiReader(strings.NewReader(start), fill), 1<<20)
		if want := []string{"line 1: the object is larger than the limit of 1 MiB"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q", start, got)
		}
	}
	got := outline(t, strings.NewReader("{\"a\":1}\n{\"a\":12}\n{}"), 7)
	if want := []string{`1 {"a":1}`, "line 2: the object is larger than the limit of 7 bytes"}; !slices.Equal(got,
		want) {
		t.Errorf("got %q", got)
	}
}

// repeating is an endless repetition of a text.
type repeating struct {
	text string
	at   int
}

func (r *repeating) Read(p []byte) (int, error) {
	n := copy(p, r.text[r.at:])
	r.at = (r.at + n) % len(r.text)
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, tt := range []struct{ start, repeated, want string }{
		{"", "\x00", "line 1: the line is longer than the limit of 1 MiB"},
		{"{}\n", "x", "line 2: the line is longer than the limit of 1 MiB"},
		{"{}\n", "x\n", "line 1002: the rest is not read, after 1,000 mistakes"},
		{"{x}", ",", "line 1: invalid character 'x'"},
		{"\n[{},", "  \r\n", "line 2: the blank text that starts here is larger than the limit of 4 MiB"},
	} {
		rest := &repeating{text: strings.Repeat(tt.repeated, 1000)}
		got := outline(t, io.MultiReader(strings.NewReader(tt.start), rest), 1<<20)
		if last := got[len(got)-1]; !strings.HasPrefix(last, tt.want) {
			t.Errorf("%q, then %q: got %q", tt.start, tt.repeated, last)
		}
	}
}

func TestRecordsReportABadLineBeforeOneOverTheLimit(t *testing.T) {
	got := outline(t, strings.NewReader("{x}\n{\"a\":12}"), 7)
	want := []string{"line 1: invalid character 'x'", "line 2: the object is larger"}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %q", got)
	}
}

func TestRecordsReportReadErrors(t *testing.T) {
	for _, text := range []string{"", "{}\n", `{"a":"x`, `{"a":tr`, `{"a":"\u00`, `{"a":"\ud83d\u`, "[{}", "[{}]",
		"{x}"} {
		got := outline(t, io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("disk gone"))), 100)
		if len(got) == 0 || got[len(got)-1] != "disk gone" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestLineOf(t *testing.T) {
	const text = `
{
  "name": "demo", "big": 1e999,
  "scorers": [
    {"name": "exact"},
    {"name": "command",
     "id":
       "tests"},
  ],
}`
	lines := map[string]int{
		"": 2, "absent": 2, "name": 3, "name x": 3, "big x": 3, "scorers": 4, "scorers 2": 4,
		"scorers 0": 5, "scorers 0 id": 5, "scorers 1": 6, "scorers 1 name": 6, "scorers 1 id": 7,
	}
	for rec, err := range textfile.Records(strings.NewReader(text), 1000) {
		if err != nil {
			t.Fatal(err)
		}
		for path, want := range lines {
			if got := rec.LineOf(strings.Fields(path)...); got != want {
				t.Errorf("LineOf(%s) = %d, want %d", path, got, want)
			}
		}
	}
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{`{"a":[1.0,true,"\ud83d\ude00"],}`, "[{\n\"a\":{}},{}]", "{\"a\":1\n{'b'}\r\n",
		"\xff\xfe{\x00}\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var compact bytes.Buffer
		strict := utf8.Valid(text) && json.Compact(&compact, text) == nil && compact.Bytes()[0] == '{'
		for rec, err := range textfile.Records(bytes.NewReader(text), 1<<20) {
			var textErr *textfile.Error
			switch {
			case err != nil:
				if !errors.As(err, &textErr) || textErr.Line < 1 {
					t.Fatalf("error without a line: %v", err)
				}
			case !json.Valid(rec.JSON) || !utf8.Valid(rec.JSON) || rec.LineOf("a", "0") < rec.Line:
				t.Fatalf("bad record %q", rec.JSON)
			case strict && !bytes.Equal(rec.JSON, compact.Bytes()):
				t.Fatalf("got %q, want %q", rec.JSON, compact.Bytes())
			}
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	text := strings.Repeat(`{"id":"case-1","task":"Add 2 and 2.","expect":{"exact":"4"},"tags":["sums"]}`+"\n", 100_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		for _, err := range textfile.Records(strings.NewReader(text), 1<<20) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
