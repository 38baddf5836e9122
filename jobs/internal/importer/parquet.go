package importer

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"

	"evalctl/jobs/internal/importer/parquet"
	"evalctl/jobs/internal/spec"
	"evalctl/jobs/internal/textfile"
)

// isParquet tells the mark of Parquet from text that starts with the same letters, by the byte after it.
func isParquet(start []byte) bool {
	rest, marked := bytes.CutPrefix(start, []byte(parquet.Magic))
	return marked && len(rest) > 0 && rest[0] < ' ' && !isBlank(string(rest[:1]))
}

func parquetStreamError() error {
	return fileError("Parquet is read from its end, so it cannot come through a pipe or gzip",
		"save it as a plain file, and give its path")
}

// parquetRows reads the file r, whose first bytes are start.
func parquetRows(r io.Reader, start []byte, tmpl *template) (iter.Seq2[row, error], error) {
	source, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil, parquetStreamError()
	}
	size, err := source.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, parquetStreamError()
	}
	var fields []string
	if tmpl != nil {
		for _, p := range tmpl.placeholders {
			fields = append(fields, p.field)
		}
	}
	limits := parquet.Limits{Rows: spec.MaxCases, RowBytes: maxRow, TotalBytes: maxInput, PageBytes: maxPages}
	file, err := parquet.Open(source, size, fields, limits)
	if err != nil {
		return nil, cmp.Or(otherFormat(start), explainParquet(err, 0))
	}
	return func(yield func(row, error) bool) {
		number := 0
		for fields, err := range file.Rows() {
			number++
			if !yield(row{fromParquet(fields), number}, explainParquet(err, number)) {
				return
			}
		}
	}, nil
}

// explainParquet places an error of the reader in the row with that number, or with 0 in the file.
func explainParquet(err error, number int) error {
	e, ok := errors.AsType[*parquet.Error](err)
	switch {
	case !ok:
		return err
	case number == 0:
		return fileError(e.Cause, e.Hint)
	}
	return &textfile.Error{Line: number, Cause: e.Cause, Hint: e.Hint}
}

func fromParquet(v parquet.Value) value {
	converted := value{text: v.Text}
	switch v.Kind {
	case parquet.Null:
	case parquet.Literal:
		converted.kind = literal
	case parquet.Text:
		converted.kind = text
	case parquet.List:
		converted.kind = array
	case parquet.Object:
		converted.kind = object
	case parquet.Unusable:
		converted.kind = unusable
	case parquet.JSON:
		parsed, err := parseCell("", v.Text)
		if err != nil {
			return value{kind: unusable, text: "JSON that is not valid"}
		}
		return parsed
	}
	for _, m := range v.Members {
		converted.members = append(converted.members, member{m.Name, fromParquet(m.Value)})
	}
	return converted
}
