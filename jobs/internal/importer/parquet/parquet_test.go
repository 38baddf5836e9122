package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// pyarrow 25 wrote the files in testdata, but DuckDB 1.5 the one of its name. They hold what the tests want.

func testLimits() Limits {
	return Limits{Rows: 1000, RowBytes: 1 << 20, TotalBytes: 2 << 20, PageBytes: 1 << 20}
}

func load(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".parquet"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// show is like JSON, without the quotes around names.
func show(v Value) string {
	var members []string
	for _, m := range v.Members {
		members = append(members, strings.TrimPrefix(m.Name+":", ":")+show(m.Value))
	}
	switch v.Kind {
	case Null:
		return "null"
	case Text:
		return strconv.Quote(v.Text)
	case List:
		return "[" + strings.Join(members, " ") + "]"
	case Object:
		return "{" + strings.Join(members, " ") + "}"
	case Unusable:
		return "<" + v.Text + ">"
	}
	return v.Text
}

func read(data []byte, limits Limits, paths ...string) (rows []Value, err error) {
	f, err := Open(bytes.NewReader(data), int64(len(data)), paths, limits)
	if err != nil {
		return nil, err
	}
	for row, err := range f.Rows() {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func wantRows(t *testing.T, data []byte, paths []string, want ...string) {
	t.Helper()
	rows, err := read(data, testLimits(), paths...)
	if err != nil || len(rows) < len(want) {
		t.Fatalf("%d rows: %v", len(rows), err)
	}
	for i := range want {
		if got := show(rows[i]); got != want[i] {
			t.Fatalf("row %d:\ngot  %s\nwant %s", i+1, got, want[i])
		}
	}
}

func TestTypes(t *testing.T) {
	wantRows(t, load(t, "types"), nil, `{text:"é\n" bool:true i8:-8 u32:4294967295 u64:18446744073709551615 `+
		`i64:-9223372036854775808 f16:-1.5 f32:0.1 f64:1e+21 nan:<NaN or Infinity> dec:-12345678901234567890.120 `+
		`date:"1969-12-31" time:"03:04:05.006" local:"1960-01-02T03:04:05.000006" utc:"1970-01-01T00:00:00.000000001Z" `+
		`bytes:"ok" image:<binary data> null:null}`)
	wantRows(t, load(t, "int96"), nil, `{t:"2001-02-03T04:05:06"}`, "{t:null}")
	wantRows(t, load(t, "duckdb"), nil,
		`{uuid:"00112233-4455-6677-8899-aabbccddeeff" json:{"a":1} span:"P1M2DT3.5S" dec:-0.05 enum:"b" list:[{k:1}]}`)
}

func TestNesting(t *testing.T) {
	wantRows(t, load(t, "nested"), nil,
		`{list:["a" null] lists:[[1 2] [] null [3]] s:{a:"x" b:[{c:1} null {c:null}]} map:{1:["v"] 2:null}}`,
		`{list:[] lists:[null] s:{a:null b:[]} map:{}}`,
		`{list:null lists:[[4]] s:null map:<a map with a repeated key>}`)
}

func TestOnlyTheFieldsAtThePathsAreRead(t *testing.T) {
	data := load(t, "nested")
	wantRows(t, data, []string{"s.a", "list.0"}, `{list:["a" null] s:{a:"x"}}`, "{list:[] s:{a:null}}", "{list:null s:null}")
	wantRows(t, data, []string{"s.a", "s"}, `{s:{a:"x" b:[{c:1} null {c:null}]}}`)
	wantRows(t, data, []string{"s.typo"}, `{s:{a:"x" b:[{c:1} null {c:null}]}}`)
}

func TestCodecsAndEncodings(t *testing.T) {
	var want []string
	for i := range 300 {
		text := fmt.Sprintf(`"row-%d"`, i/3)
		if i%7 == 0 {
			text = "null"
		}
		want = append(want, fmt.Sprintf("{text:%s n:%d odd:%t}", text, (i%20)*(i%20)*(1-i%2*2), i%2 == 1))
	}
	for _, name := range strings.Fields("none snappy gzip brotli zstd lz4 delta split plain") {
		t.Run(name, func(t *testing.T) { wantRows(t, load(t, "rows-"+name), nil, want...) })
	}
}

// A sketch is a file of one row group, with one page for its one leaf, which no tool would write.
type sketch struct {
	schema []format.SchemaElement // below the root
	rows   int64
	codec  format.CompressionCodec
	header pageHeader
	page   []byte
}

func element(name string, repetition format.FieldRepetitionType, children int32) format.SchemaElement {
	e := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if children == 0 {
		e.Type = thrift.New(format.Int32)
	}
	return e
}

// newSketch has the one row {n:7}.
func newSketch() sketch {
	data := dataHeader{NumValues: 1, DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE}
	return sketch{
		schema: []format.SchemaElement{element("n", format.Required, 0)}, rows: 1,
		header: pageHeader{UncompressedSize: 4, Data: data}, page: []byte{7, 0, 0, 0},
	}
}

func (s sketch) file(t *testing.T) []byte {
	t.Helper()
	marshal := func(v any) []byte {
		data, err := thrift.Marshal(new(thrift.CompactProtocol), v)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	s.header.CompressedSize = int32(len(s.page))
	chunk := append(marshal(s.header), s.page...)
	meta := chunkMeta{Codec: s.codec, CompressedSize: int64(len(chunk)), DataPageOffset: int64(len(Magic))}
	return withFooter(chunk, marshal(footer{
		Schema:    append([]format.SchemaElement{element("root", format.Required, 1)}, s.schema...),
		RowGroups: []rowGroup{{Columns: []columnChunk{{MetaData: meta}}, NumRows: s.rows}},
	}))
}

func withFooter(chunks, footer []byte) []byte {
	return slices.Concat([]byte(Magic), chunks, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(Magic))
}

// levels encodes pairs of a count and a level.
func levels(runs ...int) []byte {
	var data []byte
	for run := range slices.Chunk(runs, 2) {
		data = append(binary.AppendUvarint(data, uint64(run[0])<<1), byte(run[1]))
	}
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(data))), data...)
}

func TestListsOfOlderWriters(t *testing.T) {
	list := element("l", format.Required, 1)
	list.ConvertedType = thrift.New(deprecated.List)
	leaf := element("n", format.Required, 0)
	for want, schema := range map[string][]format.SchemaElement{
		"{n:[7]}":     {element("n", format.Repeated, 0)},
		"{l:[7]}":     {list, element("n", format.Repeated, 0)},
		"{l:[{n:7}]}": {list, element("array", format.Repeated, 1), leaf},
	} {
		s := newSketch()
		s.schema, s.page = schema, slices.Concat(levels(1, 0), levels(1, 1), s.page)
		wantRows(t, s.file(t), nil, want)
	}
}

func TestBothMeaningsOfTheOldLZ4(t *testing.T) {
	s := newSketch()
	block := make([]byte, lz4.CompressBlockBound(len(s.page)))
	n, err := lz4.CompressBlock(s.page, block, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, sizes := range [][]byte{nil, {0, 0, 0, 4, 0, 0, 0, byte(n)}} {
		s.codec, s.page = format.Lz4, slices.Concat(sizes, block[:n])
		wantRows(t, s.file(t), nil, "{n:7}")
	}
}

func wantError(t *testing.T, data []byte, limits Limits, want string) {
	t.Helper()
	_, err := read(data, limits)
	if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(e.Cause, want) || e.Hint == "" {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestBadPages(t *testing.T) {
	const billion = 1_000_000_000
	for want, change := range map[string]func(s *sketch){
		"more rows than the limit": func(s *sketch) { s.rows = billion },
		"does not fit the rows":    func(s *sketch) { s.rows = 2 },
		"more values than rows":    func(s *sketch) { s.header.Data.NumValues = billion },
		"ends too early":           func(s *sketch) { s.page = s.page[:3] },
		"the codec LZO":            func(s *sketch) { s.codec = format.LZO },
		"cannot be decompressed":   func(s *sketch) { s.codec = format.Lz4Raw },
		"checksum":                 func(s *sketch) { s.header.CRC = thrift.New[int32](1) },
		"not in its dictionary":    func(s *sketch) { s.header.Data.Encoding, s.page = format.RLEDictionary, []byte{0} },
		"the pages of the row":     func(s *sketch) { s.header.UncompressedSize = billion },
		"nested deeper": func(s *sketch) {
			s.schema = append(slices.Repeat([]format.SchemaElement{element("s", format.Optional, 1)}, 200), s.schema...)
		},
		"limit of 1 MiB": func(s *sketch) { s.header.Type, s.header.Dictionary.NumValues = format.DictionaryPage, billion },
		"the row is larger": func(s *sketch) {
			s.schema = []format.SchemaElement{element("l", format.Repeated, 1), element("n", format.Optional, 0)}
			s.header.Data.NumValues, s.page = billion, slices.Concat(levels(1, 0, billion, 1), levels(billion, 1))
		},
	} {
		s := newSketch()
		change(&s)
		wantError(t, s.file(t), testLimits(), want)
	}
}

func TestTotalLimit(t *testing.T) {
	limits := testLimits()
	// The footer shows that the first is passed. Only the rows, out of their dictionaries, pass the second.
	for _, limits.TotalBytes = range []int64{1000, 5000} {
		wantError(t, load(t, "rows-zstd"), limits, "the decompressed data is larger")
	}
}

func TestBadFooters(t *testing.T) {
	whole := load(t, "int96")
	for _, tt := range []struct{ data, want string }{
		{"", "does not end as Parquet does"},
		{string(whole[:len(whole)-1]), "does not end as Parquet does"},
		{"PARE\x00\x00\x00\x00PARE", "encryption"},
		{"PAR1\xff\xff\xff\x7fPAR1", "longer than the file"},
		{string(withFooter(nil, []byte("\x15"))), "cannot be decoded"},
		// A schema of two billion elements, a name of as many bytes, and structs and lists nested without end.
		{string(withFooter(nil, []byte("\x29\xfc\xff\xff\xff\xff\x07"))), "more parts than the limit"},
		{string(withFooter(nil, []byte("\x29\x1c\x48\xff\xff\xff\xff\x07"))), "more parts than the limit"},
		{string(withFooter(nil, bytes.Repeat([]byte{0x1c}, 1<<20))), "more parts than the limit"},
		{string(withFooter(nil, bytes.Repeat([]byte{0x19}, 1<<20))), "more parts than the limit"},
	} {
		wantError(t, []byte(tt.data), testLimits(), tt.want)
	}
}

// FuzzRows checks that any file gives values that JSON can hold, or else an error that explains itself.
func FuzzRows(f *testing.F) {
	for _, name := range strings.Fields("types int96 duckdb nested rows-none rows-delta rows-split rows-lz4") {
		f.Add(load(f, name), "")
	}
	f.Add(load(f, "nested"), "s.b list")
	f.Fuzz(func(t *testing.T, data []byte, paths string) {
		rows, err := read(data, testLimits(), strings.Fields(paths)...)
		if _, explained := errors.AsType[*Error](err); err != nil && !explained {
			t.Fatal(err)
		}
		for _, row := range rows {
			checkValue(t, row)
		}
	})
}

func checkValue(t *testing.T, v Value) {
	if !utf8.ValidString(v.Text) || v.Kind == Literal && !json.Valid([]byte(v.Text)) {
		t.Fatalf("bad value %q", v.Text)
	}
	seen := map[string]bool{}
	for _, m := range v.Members {
		if v.Kind == Object && (seen[m.Name] || !utf8.ValidString(m.Name)) {
			t.Fatalf("bad name %q", m.Name)
		}
		seen[m.Name] = true
		checkValue(t, m.Value)
	}
}
