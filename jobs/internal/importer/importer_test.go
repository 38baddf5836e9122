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

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

// outline gives "LINE JSON" for each case, and "message; hint" for each error, and "CODE message" for each warning.
func outline(r io.Reader, o Options) []string {
	var got []string
	o.Warn = func(w diag.Warning) { got = append(got, fmt.Sprintf("%s %s", w.Code, w.Message)) }
	for rec, err := range Cases(r, o) {
		var f *textfile.Error
		var d *diag.Error
		switch {
		case errors.As(err, &f):
			got = append(got, f.Error()+"; "+f.Hint)
		case errors.As(err, &d):
			got = append(got, d.Message+"; "+d.Hint)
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
	runWith(t, Options{Name: file}, examples)
}

func runWith(t *testing.T, options Options, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			o := options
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

func TestOtherFormatsAreNamed(t *testing.T) {
	const yaml = "the file is YAML; convert it to JSON"
	run(t, "cases.yml", []example{
		{"by name", "", "task\nx", yaml},
		{"but JSON is JSON", "", `[{"task":"x"}]`, `1 {"task":"x"}`},
	})
	for _, name := range []string{"-", "a.json"} {
		run(t, name, []example{
			{"YAML list", "", "# cases\n- id: 1\n  task: a, b\n", yaml},
			{"YAML map", `{"task":"{{q}}"}`, "name: mine\ncases:\n  - q: x\n", yaml},
			{"YAML document", "", "---\ntask: x\n", yaml},
			{"web page", "", "\n<!DOCTYPE html>\n<html>", "the file is HTML or XML"},
			{"pointer", "", "version https://git-lfs.github.com/spec/v1\nsize 7\n", "the file is a Git LFS pointer"},
		})
	}
	run(t, "-", []example{
		{"a title like a key", "", "Cases:\ntask\nx", `3 {"task":"x"}`},
		{"a cell like the mark of Parquet", "", "PAR1,task\na,x", `2 {"PAR1":"a","task":"x"}`},
	})
}

func TestOptionsOfAnotherFormatAreRefused(t *testing.T) {
	runWith(t, Options{Rows: "r"}, []example{{"rows", "", "task\nx", "--rows is for JSON, but the file is read as csv"}})
	runWith(t, Options{Columns: []string{"a"}}, []example{{"columns", "", "{}", "--columns is for CSV and TSV"}})
	runWith(t, Options{Encoding: "gbk"}, []example{{"encoding", "", "PAR1\x15", "--encoding is for text"}})
}

func TestRowsInADocument(t *testing.T) {
	const document = "{\"note\": \"n\", \"my rows\": [\n{\"task\": \"a\"},\n{\"task\": \"b\"}]}"
	const hint = "; if the rows are inside this document, give --rows 'my rows'; otherwise: "
	runWith(t, Options{Rows: "my rows"}, []example{{"found", "", document, "2 {\"task\":\"a\"}\n3 {\"task\":\"b\"}"}})
	run(t, "-", []example{
		{"hint", "", document, "line 1: the document has no task, so it is not a case" + hint},
		{"hint with a template", `{"task":"{{task}}"}`, document,
			`line 1: the template's field "task" is not in this row, which has "note", "my rows"` + hint},
		{"hint for one that cannot be read whole", "", `{"my rows":[{"task":"x`, "line 1: the object is not closed" + hint},
		{"one case with a list", "", `{"task":"t","turns":[{}]}`, `1 {"task":"t","turns":[{}]}`},
	})
}

func TestOnlyUsedFieldsMustFitJSON(t *testing.T) {
	const data = `{"q":"a","score":NaN,"raw":{"text":"\ud83d"}}`
	run(t, "-", []example{
		{"unused", `{"task":"{{q}}"}`, data, `1 {"task":"a"}`},
		{"used", `{"task":"{{score|json}}"}`, data, `line 1: the field "score" holds NaN or Infinity`},
		{"inside what is used", `{"x":"{{raw}}"}`, data, `line 1: the field "raw.text" holds half of a surrogate pair`},
		{"no template", "", data, `line 1: the field "score" holds NaN or Infinity`},
	})
}

func TestEncodings(t *testing.T) {
	const cp1251 = "id,task\n1,\xe4\xe0\n"
	runWith(t, Options{Encoding: "CP1251"}, []example{{"stated", "", cp1251, `2 {"id":"1","task":"да"}`}})
	runWith(t, Options{Encoding: "shift_jis"}, []example{
		{"a second byte like a backslash", "", "{\"task\":\"\x95\x5c\"}", `1 {"task":"表"}`},
		{"not so", "", "task\n\x95\n", "line 2: the text is not in the stated encoding"},
	})
	runWith(t, Options{Encoding: "klingon"}, []example{{"unknown", "", cp1251, `unknown encoding "klingon"`}})
	run(t, "f", []example{
		{"assumed", "", cp1251, "2 {\nW_ENCODING_ASSUMED f:2: the text is not UTF-8, and was read as Windows-1252"},
		{"assumed of the template", "{\"task\":\"\xe4 {{a}}\"}", "a\nx", "2 {\nW_ENCODING_ASSUMED template:1: "},
		{"no guess", "", "task\n\x81", "line 2: byte 0x81 is neither UTF-8 nor Windows-1252; name the file's encoding"},
	})
}

func TestParquet(t *testing.T) {
	file := func(name string) string {
		data, err := os.ReadFile("parquet/testdata/" + name + ".parquet")
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	questions := file("questions")
	run(t, "-", []example{
		{"template", `{"id":"{{id}}","task":"{{task}}","expect":{"text_contains":"{{answers.text}}"}}`, questions,
			`1 {"id":"1","task":"Add 2 and 2.","expect":{"text_contains":["4","four"]}}` + "\n2 {"},
		{"no template", "", questions, `line 1: the field "answers.score" holds NaN` + "\n" + `2 {"id":"2","task":"Name a`},
		{"binary", `{"task":"{{image}}"}`, questions, `line 1: the field "image" holds binary data`},
		{"typo", `{"task":"{{tsk}}"}`, questions,
			`line 1: the template's field "tsk" is not in this row, which has "id", "task", "answers", "image"; did you mean`},
		{"JSON column", `{"task":"{{json.a}}"}`, file("duckdb"), `1 {"task":"1"}`},
		{"cut off", "", questions[:100], "the file does not end as Parquet does"},
		{"gzipped", "", compress(t, questions), "Parquet is read from its end"},
	})
	if got := outline(bytes.NewBufferString(questions), Options{}); !strings.Contains(got[0], "cannot come through a pipe") {
		t.Errorf("got %q", got)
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
		{"a field named many times", `{"task":"` + strings.Repeat("{{a}}", 100_000) + `"}`, "a\n" + mib,
			"line 2: the case is larger"},
		{"filters that double it", `{"task":"{{a` + strings.Repeat("|json", 100) + `}}"}`, "a\nx",
			"line 2: the case is larger"},
		{"headers", "", strings.Repeat("id,task\n", 2*maxHeaders), "line 100002: the header is repeated"},
		{"depth", `{"a":{"b":"{{v}}"}}`, `{"v":` + strings.Repeat("[", 199) + strings.Repeat("]", 199) + "}",
			"line 1: the case is nested deeper"},
	})
}

func TestInputLimit(t *testing.T) {
	for left, want := range map[int64]bool{4: false, 3: true} {
		if _, err := io.ReadAll(&limitedReader{strings.NewReader("four"), left}); (err != nil) != want {
			t.Errorf("limit %d: got %v", left, err)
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
	if got := outline(sparse, Options{}); !slices.Equal(got, []string{inputTooLarge().Error() + "; split the file"}) {
		t.Errorf("got %q", got)
	}
}

func TestCaseKeys(t *testing.T) {
	run(t, "-", []example{
		{"dotted columns", "",
			"ID,Expect.Exit Code,My.Note,expect.Rubric,workspace.src/A.py,expect.exact\n007,0.0,n,r,<a>,\n",
			`2 {"id":"007","expect":{"exit_code":0,"Rubric":"r"},"My.Note":"n","workspace":{"src/A.py":"<a>"}}` +
				"\nW_CHECKS_DROPPED"},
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
	f.Add("Title\nid;task;tags\n1;\"a\r\nb\";x,y\n", "", "", "")
	f.Add("expect.exit_code\thidden\n1,0\t{\"a\":\"b\"}", "", "", "")
	f.Add(`{"a":{"b":[1,null]},"c":true}`, `{"task":"{{{{ {{a.b.0}}","{{c}}":"{{a}}","expect.json_schema":"{{c}}"}`, "", "")
	f.Add(`{"r":[{"a":["x: y"],"b":NaN}]}`, `{"hidden":{"t":"{{a|lines|after::|trim}} {{a | json}}"}}`, "r", "")
	f.Add("a;b;\"[1]\"\n", `{"expect":{"exact":"{{task}} {{c|lines}}"}}`, "", "task  c")
	f.Fuzz(func(t *testing.T, data, template, rows, columns string) {
		o := Options{Rows: rows, Warn: func(diag.Warning) {}}
		if columns != "" && utf8.ValidString(columns) {
			o.Columns = strings.Split(columns, " ")
		}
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
