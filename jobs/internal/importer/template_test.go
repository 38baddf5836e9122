package importer

import (
	"strings"
	"testing"
)

func TestTemplates(t *testing.T) {
	const data = `{"n":1.50,"ok":true,"s":"{{n}}","list":["a",2],"deep":{"a.b":{"c":"d"}},"none":null}`
	run(t, "-", []example{
		{"once", `{"task":"{{s}} {{ n }} {{ok}}"}`, data, `1 {"task":"{{n}} 1.50 true"}`},
		{"keys", `{"workspace":{"{{n}}.txt":"{{s}}"}}`, data, `1 {"workspace":{"1.50.txt":"{{n}}"}}`},
		{"paths", `{"task":"{{deep.a.b.c}}{{list.1}}"}`, data, `1 {"task":"d2"}`},
		{"whole values", `{"id":"{{n}}","x":"{{list}}","y":"{{ok}}","z":"{{none}}","fixed":2}`, data,
			`1 {"id":"1.50","x":["a",2],"y":"true","z":null,"fixed":2}`},
		{"numbers where wanted", `{"expect":{"numeric_threshold":{"gte":"{{n}}"},"json_schema":{"const":"{{n}}"}}}`,
			data,
			`1 {"expect":{"numeric_threshold":{"gte":1.50},"json_schema":{"const":1.50}}}`},
		{"list in text", `{"task":"sort {{list}}"}`, data, `1 {"task":"sort [\"a\",2]"}` + "\n" +
			`W_TEMPLATE_AMBIGUOUS -:1: in 1 row, the template pastes "list" into text as a whole list or object; ` +
			`write {{list|lines}} for an item on each line, {{list|json}} for a list or an object as JSON, or {{list|trim}}`},
		{"braces", `{"task":"{{{{n}} {{{n}}}"}`, data, `1 {"task":"{{n}} {1.50}"}`},
		{"as saved", "\uFEFF{\r\n\"task\": \"{{ok}}\",\r\n}", data, `1 {"task":"true"}`},
		{"columns", `{"task":"{{question_text}}","expect.exit_code":"{{code}}","tags":"{{Topic}}","hidden":{"a":"{{blank}}"},"expect":{"exact":"{{blank}}"}}`,
			"Title\n Question Text ;CODE;topic;blank;unused\nwhy;3;a,b;;x",
			`3 {"task":"why","expect":{"exit_code":3},"tags":["a","b"],"hidden":{"a":""}}` + "\nW_CHECKS_DROPPED"},
		{"empty cell in a list", `{"expect":{"text_contains":["{{a}}","{{b}}"]}}`, "a,b\nx,",
			`2 {"expect":{"text_contains":["x"]}}` + "\nW_CHECKS_DROPPED"},

		{"unknown field", `{"task":"{{promt}}"}`, "\n{\"id\":1,\"prompt\":2}\n{}",
			`line 2: the template's field "promt" is not in this row, which has "id", "prompt"; did you mean {{prompt}}?`},
		{"unknown nested field", `{"task":"{{deep.ab}}"}`, data, `line 1: the template's field "deep.ab" is not in this row, which has "deep.a.b"; did you mean {{deep.a.b}}?`},
		{"unknown column", `{"task":"{{promt}}"}`, "id;prompt\n1;x",
			`line 1: the template's field "promt" is not in this row, which has "id", "prompt"; did you mean`},
		{"null in text", `{"task":"a {{none}}"}`, data, `line 1: the field "none" is null`},
		{"keys collide", `{"x":{"{{ok}}":1,"true":2}}`, data, `line 1: the template gives the key "true" twice`},
		{"unclosed", `{"task":"{{n}"}`, data, `template: "{{n}" is no placeholder`},
		{"no placeholder", `{"task":"{n}"}`, data, "template: it has no placeholder"},
		{"not JSON", "{\n\"task\": {{n}}}", data, "template, line 2: invalid character '{'"},
		{"JSON in a cell", `{"task":"{{t.1}} {{o.k}}"}`, "t\to\n[\"a\",\"b\"]\t{\"k\":1}", `2 {"task":"b 1"}`},
		{"Python in a cell", `{"task":"{{t.0}}"}`, "t\n['a']",
			`line 2: the template's field "t.0" is not in this row: "t" is "['a']", which is not JSON; write it as JSON`},
		{"text has no fields", `{"task":"{{s.0}}"}`, `{"s":"x"}`,
			`line 1: the template's field "s.0" is not in this row: "s" has no fields; write {{s}} for all of it`},
		{"by columns", `{"task":"{{q|after:x}}"}`, `{"q":{"0":"a","1":"b"}}`, "line 1: the document holds a table by columns"},
		{"by columns, no template", "", `{"task":{"0":"a","1":"b"}}`, "line 1: the document holds a table by columns"},
		{"numbered fields", `{"task":"{{q.1}}"}`, `{"q":{"0":"a","1":"b"}}`, `1 {"task":"b"}`},
		{"two objects", "{}\n{}", data, "template, line 2: a second object"},
	})
}

func TestFilters(t *testing.T) {
	const data = `{"t":["a",2],"s":" x|y ## 7 ","none":null,"deep":[[]],"a|b":"ab ","s|trim":"own","j":"[\"p\",\"q\"]"}`
	for placeholder, want := range map[string]string{
		"t|lines":              `"a\n2"`,
		"j|lines":              `"p\nq"`,
		" t | json ":           `"[\"a\",2]"`,
		"none|json":            `"null"`,
		"t.0|json":             `"\"a\""`,
		"t.1|trim":             `"2"`,
		"s|after:## ":          `"7 "`,
		"s|after:x|y|trim":     `"## 7"`,
		"s|after:||after:#":    `"# 7 "`,
		"t|lines|after:a|trim": `"2"`,
		"a|b":                  `"ab "`,
		"a|b|trim":             `"ab"`,
		"s|trim":               `"own"`,

		"s|after:###":  `line 1: {{s|after:###}} finds no "###" in " x|y ## 7 "`,
		"s|after:7":    `line 1: {{s|after:7}} finds nothing after "7"`,
		"s|lines":      "line 1: {{s|lines}} needs a list",
		"deep|lines":   "line 1: {{deep|lines}} needs a list of texts, but item 0 is []",
		"t|trim":       "line 1: {{t|trim}} needs text, but the field is a list",
		"none|trim":    "line 1: {{none|trim}} needs text, but the field is null",
		"none|toupper": "; the filters are |lines, |json, |after:TEXT, |trim, |regex, |glob and |raw",
	} {
		got := outline(strings.NewReader(data), Options{Template: []byte(`{"task":"{{` + placeholder + `}}"}`)})
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("{{%s}}: got %q, want %s", placeholder, got, want)
		}
	}
}

func TestNoCheckIsLostInSilence(t *testing.T) {
	const table, dropped = "q,a\nq1,x\nq2,\nq3, \n", "\nW_CHECKS_DROPPED f:3: in 2 rows, of which this is the first, "
	const tests = `{"hidden":{"t.py":"import os\n{{t}}"}}`
	run(t, "f", []example{
		{"blank in text", `{"Expect.text_contains":"Answer: {{a}}"}`, table,
			"2 {\nline 3: {{a}} is blank inside the text of an expectation\nline 4: {{a}} is blank"},
		{"blank in a schema", `{"expect":{"json_schema":{"pattern":"^{{a}}"}}}`, `{"a":""}`, "line 1: {{a}} is blank"},
		{"blank in other text", `{"task":"Say {{a}}"}`, table, "2 {\n3 {\n4 {"},
		{"whole check", `{"expect":{"exit_code":0,"exact":"{{a}}"}}`, table,
			"2 {\n" + `3 {"expect":{"exit_code":0}}` + "\n" + `4 {"expect":{"exit_code":0}}` + dropped +
				`a blank leaves out a check of "expect.exact"`},
		{"item", `{"expect":{"text_contains":["{{q}}","{{a}}"]}}`, table, "2 {\n3 {\n4 {" + dropped},
		{"no template", "", strings.Replace(table, "q,a", "task,expect.text_regex", 1), "2 {\n3 {\n4 {" + dropped},
		{"null and no items", `{"expect":{"text_contains":"{{a}}"}}`, `[{"a":"x"},{"a":null},{"a":[]}]`,
			"1 {\n1 {\n1 {\nW_CHECKS_DROPPED f:1: in 2 rows"},
		{"no tests", `{"hidden":{"t.py":"import os\n{{t|lines}}"}}`, `{"t":[]}`, "1 {\nW_CHECKS_DROPPED f:1: in 1 row"},
		{"tests as a list", tests, `{"t":["assert False"]}`, "1 {\nW_TEMPLATE_AMBIGUOUS"},
		{"tests as a list in a cell", tests, "t\n['assert False']", "2 {\nW_TEMPLATE_AMBIGUOUS"},
		{"setup and no tests", `{"hidden":{"t.py":"{{s}}\n{{t|lines}}\nend({{s}})"}}`, `{"s":"x","t":[]} {"s":"x","t":[""]}`,
			"1 {\n1 {\nW_CHECKS_DROPPED f:1: in 2 rows"},
		{"blank tests at the end", `{"hidden":{"t.py":"{{q}}\n{{a}}"}}`, table, "2 {\n3 {\n4 {" + dropped},
		{"blank in few rows", `{"hidden":{"t.py":"{{a}}\ncheck({{q}})"}}`, "q,a\nq1,x\nq2,\nq3,y",
			"2 {\n3 {\n4 {\nW_CHECKS_DROPPED f:3: in 1 row, {{a}} is blank in a hidden file"},
		{"setup that few rows have", `{"hidden":{"t.py":"{{a}}\ncheck({{q}})"}}`, table, "2 {\n3 {\n4 {"},
		{"blank file", "", strings.Replace(table, "q,a", "task,hidden.c.py", 1),
			"2 {\n3 {\n4 {" + dropped + `a blank leaves out a check of "hidden.c.py"`},
		{"blank directory", "", strings.Replace(table, "q,a", "task,hidden", 1), "2 {\n3 {\n4 {" + dropped},
		{"only blank files", "", `{"hidden":["d",{"c.py":""}]} {"hidden":{"c.py":"x","__init__.py":""}}`,
			"1 {\n1 {\nW_CHECKS_DROPPED f:1: in 1 row"},
		{"file that is a list", "", "task,hidden.c.py,hidden.c.json\nq,[\"assert False\"],[\"a\"]",
			"2 {\n" + `W_TEMPLATE_AMBIGUOUS f:2: in 1 row, "hidden.c.py" has a whole list`},
		{"placeholder that is a list", `{"hidden.c.py":"{{t}}"}`, "t\n['a']", "2 {\nW_TEMPLATE_AMBIGUOUS"},
		{"lists that are meant", `{"hidden":{"a":"{{t|trim}}","b":"['b']","c":"x = {{t|trim}}"},"expect.exact":"{{t}}"}`,
			"t\n['a']", "2 {"},
		{"list in an expectation", `{"expect.text_not_contains":"say {{t}}"}`, "t\n['a']", "2 {\nW_TEMPLATE_AMBIGUOUS"},
		{"list as an item", `{"expect.text_not_contains":["{{t}}"]}`, "t\n['a']", "2 {\nW_TEMPLATE_AMBIGUOUS"},
		{"list as the list", `{"expect.text_not_contains":"{{t}}"}`, "t\n[\"a\"]", `2 {"expect":{"text_not_contains":["a"]}}`},
		{"directories in a cell", `{"hidden":"{{t}}"}`, "t\n[\"a\"]", `2 {"hidden":["a"]}`},
	})
}

func TestUnquotedPlaceholderIsNamed(t *testing.T) {
	got := outline(strings.NewReader("{}"), Options{Template: []byte(`{"task":"a: {{s}} \"","gte":{{n}}}`)})
	if len(got) != 1 || !strings.Contains(got[0], `; put the placeholder in quotes, "{{n}}"`) {
		t.Errorf("got %q", got)
	}
}

func TestFieldsInPatterns(t *testing.T) {
	const data, warning = `{"t":"(A)","l":["a.b",1.5],"p":"[id], *.js"}`, "\nW_TEMPLATE_AMBIGUOUS f:1: in 1 row, "
	run(t, "f", []example{
		{"as it is", `{"expect":{"text_regex":"{{t}}"}}`, data, "1 {" + warning + `"t" puts characters into a regex ` +
			`that have a meaning there; write {{t|regex}} to match the text itself, or {{t|raw}} if`},
		{"in an item", `{"Expect.text regex":["x","is {{t|trim}}"]}`, data, "1 {" + warning},
		{"whole list", `{"expect.text_regex":"{{l}}"}`, data, "1 {" + warning},
		{"in a schema", `{"expect":{"json_schema":{"items":{"pattern":"^{{t}}"}}}}`, data, "1 {" + warning},
		{"escaped", `{"expect.text_regex":"^{{t|regex}}"}`, data, `1 {"expect":{"text_regex":"^\\(A\\)"}}`},
		{"escaped list", `{"expect.text_regex":"{{l|regex}}"}`, data, `1 {"expect":{"text_regex":["a\\.b","1\\.5"]}}`},
		{"escaped list in a cell", `{"expect.text_regex":"{{l|regex}}"}`, "l\n[\"a.b\"]", `2 {"expect":{"text_regex":["a\\.b"]}}`},
		{"plain list in a cell", `{"expect.text_regex":"{{l}}"}`, "l\n[\"a\"]", `2 {"expect":{"text_regex":["a"]}}`},
		{"meant", `{"expect.text_regex":"{{l|raw}}"}`, data, `1 {"expect":{"text_regex":["a.b",1.5]}}`},
		{"no pattern", `{"expect":{"text_regex":"x","exact":"{{t}}"},"task":"{{p}}"}`, data, "1 {"},
		{"glob", `{"expect.files_forbidden":"{{p}}"}`, data, "1 {" + warning + `"p" puts characters into a glob`},
		{"escaped glob", `{"expect.files_changed":"{{p|glob}}"}`, data, `1 {"expect":{"files_changed":"\\[id][,] \\*.js"}}`},
		{"wildcard", `{"expect.files_changed":"{{p}}"}`, `{"p":"src/*.go"}`, "1 {"},
	})
}

func TestTaskThatPassesAsItsOwnAnswer(t *testing.T) {
	const warning = "\nW_CHECKS_DROPPED f:1: in 1 row, an answer that only repeats the task would pass "
	run(t, "f", []example{
		{"contains", "", `{"task":"2*1","expect":{"text_contains":"2"}} {"task":"2*2","expect":{"text_contains":"4"}}`,
			"1 {\n1 {" + warning + `"expect.text_contains"`},
		{"regex", "", `{"task":"a\nb","expect":{"text_regex":["^b"],"text_not_contains":"c"}}`, "1 {" + warning},
		{"one is not met", "", `{"task":"ab","expect":{"text_contains":["a","c"]}}`, "1 {"},
		{"banned", "", `{"task":"ab","expect":{"text_contains":"a","text_not_contains":"b"}}`, "1 {"},
		{"only banned", "", `{"task":"ab","expect":{"text_not_contains":"c"}}`, "1 {"},
	})
}
