package importer

import "testing"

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
		{"list in text", `{"task":"sort {{list}}"}`, data, `1 {"task":"sort [\"a\",2]"}`},
		{"braces", `{"task":"{{{{n}} {{{n}}}"}`, data, `1 {"task":"{{n}} {1.50}"}`},
		{"as saved", "\uFEFF{\r\n\"task\": \"{{ok}}\",\r\n}", data, `1 {"task":"true"}`},
		{"columns", `{"task":"{{question_text}}","expect.exit_code":"{{code}}","tags":"{{Topic}}","hidden":{"a":"{{blank}}"},"expect":{"exact":"{{blank}}"}}`,
			"Title\n Question Text ;CODE;topic;blank;unused\nwhy;3;a,b;;x",
			`3 {"task":"why","expect":{"exit_code":3},"tags":["a","b"],"hidden":{"a":""}}`},
		{"empty cell in a list", `{"expect":{"text_contains":["{{a}}","{{b}}"]}}`, "a,b\nx,",
			`2 {"expect":{"text_contains":["x"]}}`},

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
		{"two objects", "{}\n{}", data, "template, line 2: a second object"},
	})
}
