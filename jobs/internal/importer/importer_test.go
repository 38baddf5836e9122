package importer

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"evalctl/jobs/internal/textfile"
)

// outline gives "LINE JSON" for each case, and "message; hint" for each error.
func outline(r io.Reader, o Options) []string {
	var got []string
	for rec, err := range Cases(r, o) {
		var f *textfile.Error
		switch {
		case errors.As(err, &f):
			got = append(got, f.Error()+"; "+f.Hint)
		case err != nil:
			got = append(got, err.Error())
		default:
			got = append(got, fmt.Sprintf("%d %s", rec.Line, rec.JSON))
		}
	}
	return got
}

// An example wants one line for each case or error, which may be only its start.
type example struct{ name, template, data, want string }

func run(t *testing.T, file string, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			o := Options{Name: file}
			if e.template != "" {
				o.Template = []byte(e.template)
			}
			got, want := outline(strings.NewReader(e.data), o), strings.Split(e.want, "\n")
			if !slices.EqualFunc(got, want, strings.HasPrefix) {
				t.Errorf("got\n%.600s\nwant\n%.600s", strings.Join(got, "\n"), e.want)
			}
		})
	}
}

func compress(t *testing.T, data string) string {
	t.Helper()
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	_, err := io.WriteString(z, data)
	if err := errors.Join(err, z.Close()); err != nil {
		t.Fatal(err)
	}
	return buf.String()
}

func TestFiles(t *testing.T) {
	packed := compress(t, "task\nx\n")
	run(t, "-", []example{
		{"JSON by content", "", "\uFEFF [{\"task\":\"x\"}]", `1 {"task":"x"}`},
		{"gzip by content", "", packed, `2 {"task":"x"}`},
		{"gzip members", "", packed + compress(t, "y\n"), "2 {\"task\":\"x\"}\n3 {\"task\":\"y\"}"},
		{"gzip without its end", "", packed[:len(packed)-1], "unexpected EOF"},
		{"gzip without its header", "", packed[:4], "unexpected EOF"},
		{"gzip damaged", "", packed[:len(packed)-1] + "!", "gzip: invalid checksum"},
		{"workbook", "", "PK\x03\x04\x14\x00\x00\x00\x00\x00", "the file is binary, not text; save a workbook as CSV"},
		{"gzip in gzip", "", compress(t, packed), "the file is binary"},
		{"zstd", "", "\x28\xb5\x2f\xfd\x04\x58\x81", "the file is binary"},
		{"image", "", "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x90", "the file is binary"},
		{"empty", "", "\n", "the file has no rows"},
		{"header alone", "", "id,task\n", "the file has no rows"},
	})
}

func TestFormat(t *testing.T) {
	const data = "[draft]\ntask\nx\n"
	for _, tt := range []struct {
		o    Options
		want string
	}{
		{Options{Name: "a.CSV.gz"}, `3 {"task":"x"}`},
		{Options{Name: "a.json", Format: "tsv"}, `3 {"task":"x"}`},
		{Options{Name: "a.txt"}, "line 1: expected a JSON object"},
		{Options{Format: "yaml"}, `unknown format "yaml"`},
	} {
		if got := outline(strings.NewReader(data), tt.o); len(got) != 1 || !strings.HasPrefix(got[0], tt.want) {
			t.Errorf("%+v: got %q, want %q", tt.o, got, tt.want)
		}
	}
}

func TestGzipTruncatedLate(t *testing.T) {
	long := strings.Repeat("x", 1000)
	for _, data := range []string{"task\n" + strings.Repeat(long+"\n", 600),
		strings.Repeat(`{"task":"`+long+"\"}\n", 600)} {
		packed := compress(t, data)
		got := outline(strings.NewReader(packed[:len(packed)-50]), Options{})
		if len(got) < 2 || !strings.HasPrefix(got[len(got)-1], "unexpected EOF") {
			t.Fatalf("got %.40q", got)
		}
		if last := got[len(got)-2]; !strings.Contains(last, long) {
			t.Errorf("a partial row was imported: %.40s", last)
		}
	}
}

func TestLimits(t *testing.T) {
	mib := strings.Repeat("x", 1<<20)
	run(t, "-", []example{
		{"row", "", "task\n\"" + strings.Repeat(mib, 17), "line 2: the row is larger than the limit of 16 MiB"},
		{"cells", "", "task\n" + strings.Repeat(",", maxCells), "line 2: the row has more cells than the limit"},
		{"case", `{"task":"` + strings.Repeat("{{a}}", 16) + `"}`, "a\n" + mib,
			"line 2: the case is larger than the limit of 16 MiB"},
		{"depth", `{"a":{"b":"{{v}}"}}`, `{"v":` + strings.Repeat("[", 199) + strings.Repeat("]", 199) + "}",
			"line 1: the case is nested deeper"},
	})
}

func TestInputLimit(t *testing.T) {
	for left, want := range map[int64]error{4: nil, 3: errTooLarge} {
		if _, err := io.ReadAll(&limitedReader{strings.NewReader("four"), left}); !errors.Is(err, want) {
			t.Errorf("limit %d: got %v, want %v", left, err, want)
		}
	}
	sparse, err := os.Create(filepath.Join(t.TempDir(), "huge.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer sparse.Close()
	if err := sparse.Truncate(maxInput + 1); err != nil {
		t.Fatal(err)
	}
	if got := outline(sparse, Options{}); !slices.Equal(got, []string{errTooLarge.Error()}) {
		t.Errorf("got %q", got)
	}
}

func TestCaseKeys(t *testing.T) {
	run(t, "-", []example{
		{"dotted columns", "",
			"ID,Expect.Exit Code,My.Note,expect.Rubric,workspace.src/A.py,expect.exact\n007,0.0,n,r,<a>,\n",
			`2 {"id":"007","expect":{"exit_code":0,"Rubric":"r"},"My.Note":"n","workspace":{"src/A.py":"<a>"}}`},
		{"flat and nested JSON", "",
			`{"Task":"","expect":{"Exact":4.0,"text_contains":"[\"a\"]"},"expect.exit_code":"1","group":null,"n":1.50}`,
			`1 {"task":"","expect":{"exact":"4.0","text_contains":"[\"a\"]","exit_code":1},"n":1.50}`},
		{"twice", "", `{"expect":{"exact":"a"},"expect.exact":"b"}`, `line 1: the key "expect.exact" is given twice`},
		{"path and files", "", "workspace,workspace.a\nw,x", `line 2: the key "workspace" is given twice`},
		{"bad lines", "", "{x}\n{\"task\":\"t\"}", "line 1: invalid character 'x'\n" + `2 {"task":"t"}`},
	})
}

func TestCells(t *testing.T) {
	for _, tt := range [][3]string{
		{"id", " 007 ", `{"id":"007"}`},
		{"task", "  indented ", `{"task":"  indented "}`},
		{"tags", "a, b c,", `{"tags":["a","b c"]}`},
		{"tags", `["a,b"]`, `{"tags":["a,b"]}`},
		{"expect.text_contains", "a, b", `["a, b"]`},
		{"expect.text_contains", `[ "a", "b" ]`, `["a","b"]`},
		{"expect.text_contains", "[1, 2]", `["[1, 2]"]`},
		{"expect.text_regex", `["']`, `["[\"']"]`},
		{"expect.text_not_contains", "['a', 'b']", "straight double quotes"},
		{"workspace", "fixtures/a", `{"workspace":"fixtures/a"}`},
		{"hidden", `["dir", {"a": "b"}]`, `{"hidden":["dir",{"a":"b"}]}`},
		{"solution", `{"a": `, "solution does not hold valid JSON"},
		{"expect", `{"exact": "4"}`, `{"expect":{"exact":"4"}}`},
		{"expect.json_schema", `{"minimum": 1.0}`, `{"json_schema":{"minimum":1.0}}`},
		{"expect.json_schema", `{},"a":1`, "more than one JSON value"},
		{"expect.exit_code", "1.5", "not a whole number"},
		{"expect.numeric_threshold.gte", "1.50", `{"gte":1.50}`},
		{"expect.numeric_threshold.gte", "+.5", `{"gte":0.5}`},
		{"expect.numeric_threshold.lte", "0,125", `{"lte":0.125}`},
		{"expect.numeric_threshold.lte", "1,234", "thousands or decimals"},
		{"expect.numeric_threshold.lte", "NaN", "not a number"},
	} {
		column, content, want := tt[0], tt[1], tt[2]
		data := column + "\n\"" + strings.ReplaceAll(content, `"`, `""`) + `"`
		if got := outline(strings.NewReader(data), Options{}); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s = %s: got %q, want %s", column, content, got, want)
		}
	}
}

func FuzzCases(f *testing.F) {
	f.Add("Title\nid;task;tags\n1;\"a\r\nb\";x,y\n", "")
	f.Add("expect.exit_code\thidden\n1,0\t{\"a\":\"b\"}", "")
	f.Add(`{"a":{"b":[1,null]},"c":true}`, `{"task":"{{{{ {{a.b.0}}","{{c}}":"{{a}}","expect.json_schema":"{{c}}"}`)
	f.Fuzz(func(t *testing.T, data, template string) {
		var o Options
		if template != "" {
			o.Template = []byte(template)
		}
		for rec, err := range Cases(strings.NewReader(data), o) {
			var f *textfile.Error
			if errors.As(err, &f) && (f.Line < 1 || f.Hint == "") {
				t.Fatalf("error lacks line or hint: %+v", *f)
			}
			if err == nil && (!json.Valid(rec.JSON) || !utf8.Valid(rec.JSON) || rec.JSON[0] != '{' || rec.Line < 1) {
				t.Fatalf("bad case %q on line %d", rec.JSON, rec.Line)
			}
		}
	})
}
