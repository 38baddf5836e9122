package importer

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = `{"id":"007","task":"café, \"noir\"\nplease"}`
	const task = "\"café, \"\"noir\"\"\nplease\""
	const clean = "id,task\n007," + task + "\n"
	run(t, "-", []example{
		{"clean", "", clean, "2 " + want},
		{"CRLF", "", strings.ReplaceAll(clean, "\n", "\r\n"), "2 " + want},
		{"CR", "", strings.ReplaceAll(clean, "\n", "\r"), "2 " + want},
		{"Windows-1252", "", strings.ReplaceAll(clean, "é", "\xe9"), "2 " + want + "\nW_ENCODING_ASSUMED"},
		{"semicolons", "", "ID; Task \n007;" + task, "2 " + want},
		{"tabs", "", "id\ttask\n007\t" + task, "2 " + want},
		{"bars", "", "\"id\"|\"task\"\n007|" + task, "2 " + want},
		{"sep line", "", "sep=:\nid:task\n007:" + task, "3 " + want},
		{"titles", "", "Cases, March, draft\nGroup,QA\n\n" + clean, "5 " + want},
		{"empty rows and columns", "", "id,task,,\n,,,\n\r\n\r\n\n \n007," + task + ",,,\n", "7 " + want},
		{"row numbers", "", ",id,task\n0,007," + task, "2 " + want},
		{"joined files", "", clean + "\uFEFF" + clean, "2 " + want + "\n5 " + want},
	})
}

func TestTables(t *testing.T) {
	run(t, "cases.csv", []example{
		{"spaces after commas", "", "id, task, x\n1, a, \" b, c\"", `2 {"id":"1","task":"a","x":" b, c"}`},
		{"CRLF as data", "", "task\n\"a\r\nb\rc\"\n\"d\r\ne\"", `2 {"task":"a\r\nb\rc"}` + "\n" + `5 {"task":"d\r\ne"}`},
		{"CRLF with no end to the last row", "", "task\r\n\"a\r\nb\"", `2 {"task":"a\nb"}`},
		{"no header", `{"task":"{{q}}"}`, "1+2,3\n",
			`line 1: the template's field "q" is not in this row, which has "1+2", "3"; if the table has no header, name`},
		{"indented cell", "", "id,task\n1,  a", `2 {"id":"1","task":"  a"}`},
		{"quote within", "", "task\na 5\" disk", `2 {"task":"a 5\" disk"}`},
		{"other delimiters in cells", "", "task;x\na,b,c;d|e", `2 {"task":"a,b,c","x":"d|e"}`},
		{"one column with a title", "", "Cases\ntask\na;b", `3 {"task":"a;b"}`},
		{"bare quotes in TSV", "", "id\ttask\n1\t\"Hi\" he said\n2\t\"open\n3\tsay \"x\"\n",
			`2 {"id":"1","task":"\"Hi\" he said"}` + "\n" + `3 {"id":"2","task":"\"open"}` + "\n" + `4 {"id":"3","task":"say \"x\""}`},
		{"ragged", "", "id,task\n1,a,b\n2\n3,c", "line 2: the header on line 1 has 2 columns, but this row has 3\n" +
			"line 3: the header on line 1 has 2 columns, but this row has 1\n4 {"},
		{"unclosed quote", "", "id,task\n\"1\n\",\"a\n2,b\n", "line 3: a cell starts with a quote"},
		{"unclosed quote in the header", "", "\"task\n", `line 1: no column is named for a case key; found "\"task"`},
		{"duplicate column", "", "\nid,task,ID\n1,a,2", `line 2: the header has the column "ID" twice`},
		{"unnamed column", "", "id,,task\n1,x,a", `line 2: column 2 holds "x", but has no name`},
		{"NUL", "", "id,task\n1,a\x00", "line 2: column 2 holds a NUL byte"},
		{"data is no header", "", "\"q\";\"a\"\nwhat;task\nx;y",
			`line 1: no column is named for a case key; found "q", "a"`},
	})
}

func TestBlankRowsHaveALimit(t *testing.T) {
	for blank, want := range map[int]string{25: "<nil>", 26: "line 3: the blank text that starts here is larger"} {
		var last error
		rows := strings.Repeat("a\n", 2) + strings.Repeat(" ,\r\n", blank)
		for _, err := range splitRowsWithin(strings.NewReader(rows+rows), ',', 100) {
			last = err
		}
		if !strings.HasPrefix(fmt.Sprint(last), want) {
			t.Errorf("%d rows: got %v, want %s", blank, last, want)
		}
	}
}

func TestStatedColumns(t *testing.T) {
	const want = `{"task":"a,b","expect":{"exact":"c"}}`
	runWith(t, Options{Columns: []string{"task", "", "expect.exact"}}, []example{
		{"commas", "", "\"a,b\",unwanted,c", "1 " + want},
		{"tabs", "", "a,b\t,\tc\na,b\t\tc\n", "1 " + want + "\n2 " + want},
		{"sep line", "", "sep=:\na,b::c", "2 " + want},
		{"a header after all", "", "Task;Note;Expect.Exact\na,b;;c", "2 " + want},
		{"template", `{"task":"{{TASK}}"}`, "a,b,c", `1 {"task":"a"}`},
		{"ragged", "", "a,b\n", "line 1: --columns has 3 columns, but this row has 2"},
	})
	runWith(t, Options{Columns: []string{"task"}}, []example{{"one", "", "a,b", "line 1: --columns has 1 column"}})
	runWith(t, Options{Columns: []string{"a", "A"}}, []example{{"twice", "", "1,2", `--columns has "A" twice`}})
}

// FuzzSplitRows reads back what encoding/csv writes.
func FuzzSplitRows(f *testing.F) {
	f.Add("a,b", " \"c\"\n", uint8(0), true)
	f.Add("", "\t;", uint8(2), false)
	f.Fuzz(func(t *testing.T, a, b string, choice uint8, crlf bool) {
		if crlf && strings.Contains(a+b, "\r") {
			t.Skip("the writer changes line endings in cells")
		}
		delimiter := ",;\t|"[choice%4]
		want := [][]string{{a, "x", b}, {"y", b, a}}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rune(delimiter), crlf
		if err := w.WriteAll(want); err != nil {
			t.Fatal(err)
		}
		var got [][]string
		for r, err := range splitRows(strings.NewReader(text.String()), delimiter) {
			if err != nil {
				t.Fatal(err)
			}
			var cells []string
			for _, c := range r.cells {
				cells = append(cells, c.text)
			}
			got = append(got, cells)
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
