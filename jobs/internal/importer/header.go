package importer

import (
	"bytes"
	"cmp"
	"strings"
)

const headerSearchRows = 50

// A header is a row taken for the column names, under one delimiter.
type header struct {
	csvRow
	delimiter byte
	known     int // how many of the names are wanted ones
}

// findHeader returns the row and delimiter that give the most wanted names. If
// there are none, it returns the likeliest row, for the error message; its line
// is 0 if no row can be read.
func findHeader(head []byte, format string, wanted func(column string) bool) header {
	candidates := delimiters(head, format)
	best := header{delimiter: candidates[0]}
	for _, delimiter := range candidates {
		h := headerUnder(delimiter, head, wanted)
		better := cmp.Or(cmp.Compare(h.known, best.known), cmp.Compare(h.width(), best.width())) > 0
		if better && (best.known == 0 || h.known > best.known) {
			best = h
		}
	}
	return best
}

// statedHeader is the header of a table that has none in the file, and so has
// line 0 unless there is a "sep=" line. Its delimiter is the one that gives the
// most rows a cell for each column.
func statedHeader(head []byte, format string, columns []string) header {
	candidates := delimiters(head, format)
	h := header{delimiter: candidates[0]}
	for _, name := range columns {
		h.cells = append(h.cells, csvCell{text: name})
	}
	if _, declared := declaredDelimiter(head); declared {
		h.line = 1
	}
	if len(columns) == 1 {
		return h // any delimiter that the file lacks would fit
	}
	most := 0
	for _, delimiter := range candidates {
		if fitting := countFitting(head, delimiter, len(columns)); fitting > most {
			h.delimiter, most = delimiter, fitting
		}
	}
	return h
}

func countFitting(head []byte, delimiter byte, cells int) int {
	fitting := 0
	for row, err := range splitRows(bytes.NewReader(head), delimiter) {
		if err == nil && row.fits(cells) {
			fitting++
		}
	}
	return fitting
}

// delimiters returns the candidates, the likeliest first.
func delimiters(head []byte, format string) []byte {
	if delimiter, ok := declaredDelimiter(head); ok {
		return []byte{delimiter}
	}
	if format == "tsv" {
		return []byte("\t,;|")
	}
	return []byte(",;\t|")
}

// declaredDelimiter reads Excel's first line "sep=;".
func declaredDelimiter(head []byte) (byte, bool) {
	const prefix = "sep="
	head = bytes.TrimPrefix(head, []byte(`"`))
	if len(head) <= len(prefix) || !bytes.EqualFold(head[:len(prefix)], []byte(prefix)) {
		return 0, false
	}
	delimiter := head[len(prefix)]
	return delimiter, strings.IndexByte(",;\t|:^~", delimiter) >= 0
}

func headerUnder(delimiter byte, head []byte, wanted func(string) bool) header {
	best := header{delimiter: delimiter}
	seen, widest := 0, 0
	for row, err := range splitRows(bytes.NewReader(head), delimiter) {
		seen++
		if err != nil || seen > headerSearchRows {
			break
		}
		known := 0
		for _, name := range row.names() {
			if wanted(name) {
				known++
			}
		}
		// One wanted name can be chance. It counts only if the rows above look
		// like titles, so that rows of data are never dropped as such.
		if known == 1 && widest > 1 && row.width() <= widest {
			known = 0
		}
		if known > best.known || best.known == 0 && best.width() < min(row.width(), 2) {
			best.csvRow, best.known = row, known
		}
		widest = max(widest, row.width())
	}
	return best
}

// fits reports whether the row has so many cells, and only blank ones beyond them.
func (r csvRow) fits(cells int) bool {
	return len(r.cells) >= cells && csvRow{cells: r.cells[cells:]}.width() == 0
}

// names returns the cells as column names, up to the last that is not blank.
func (r csvRow) names() []string {
	var names []string
	named := 0
	for i, c := range r.cells {
		names = append(names, columnName(c.text))
		if names[i] != "" {
			named = i + 1
		}
	}
	return names[:named]
}

// columnName also drops the byte order mark that a joined file has before a
// later header, and the quotes which that mark hides.
func columnName(cell string) string {
	if name, marked := strings.CutPrefix(cell, "\uFEFF"); marked {
		cell = strings.Trim(name, `"`)
	}
	return strings.TrimSpace(cell)
}
