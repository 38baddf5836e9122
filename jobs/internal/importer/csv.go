package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"evalctl/jobs/internal/textfile"
)

// maxCells keeps a row of nothing but delimiters from filling memory.
const maxCells = 100_000

// A csvRow is one row of a table, as it is written.
type csvRow struct {
	cells []csvCell
	line  int
}

type csvCell struct {
	text   string
	quoted bool
}

// splitRows streams the rows of UTF-8 text, leaving out the empty ones. An error
// ends the sequence.
//
// encoding/csv would refuse or misread released inputs. It knows no lone CR, no
// spaces after a closing quote and no TSV cell such as `"Hi" he said`, and it
// allows bare quotes only in a mode where an unclosed one swallows the file.
func splitRows(r io.Reader, delimiter byte) iter.Seq2[csvRow, error] {
	return func(yield func(csvRow, error) bool) {
		s := splitter{delimiter: delimiter, line: 1}
		scanner := textfile.NewScanner(r, maxRow+len("\r\n"), s.split)
		// After a failed read the scanner still offers its last, partial row.
		for scanner.Scan() && scanner.Err() == nil {
			if s.row.width() > 0 && !yield(s.row, nil) {
				return
			}
		}
		err := scanner.Err()
		if errors.Is(err, bufio.ErrTooLong) {
			err = &textfile.Error{Line: s.line, Cause: "the row is larger than the limit of 16 MiB",
				Hint: "look for a quote that is not closed; keep large content in files of its own"}
		}
		if err != nil {
			yield(csvRow{}, err)
		}
	}
}

// width counts the cells that are not blank.
func (r csvRow) width() int {
	n := 0
	for _, c := range r.cells {
		if strings.TrimSpace(c.text) != "" {
			n++
		}
	}
	return n
}

type splitter struct {
	delimiter byte
	line      int // where the next row starts
	row       csvRow
}

// split is a bufio.SplitFunc that leaves the cells of its token in s.row.
func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if blank := len(data) - len(bytes.TrimLeft(data, "\r\n")); blank > len("\r\n") {
		// Pass a run of empty lines in one step, without splitting a CRLF.
		skipped := bytes.TrimSuffix(data[:blank], []byte("\r"))
		s.row, s.line = csvRow{}, s.line+textfile.CountBreaks(skipped)
		return len(skipped), skipped, nil
	}
	row, end := csvRow{line: s.line}, 0
	for {
		c, n, err := s.cell(data[end:], atEOF)
		if err != nil {
			return 0, nil, atLine(s.line+textfile.CountBreaks(data[:end]), err)
		}
		row.cells, end = append(row.cells, c), end+n
		if end == len(data) || data[end] != s.delimiter {
			break
		}
		end++
		if len(row.cells) == maxCells {
			return 0, nil, atLine(s.line, textError("the row has more cells than the limit of 100,000",
				"check that the file is a table, with a line for each row"))
		}
	}
	switch rest := data[end:]; {
	case !atEOF && len(rest) < len("\r\n"):
		return 0, nil, nil
	case bytes.HasPrefix(rest, []byte("\r\n")):
		end += 2
	case len(rest) > 0 && rest[0] == '\r':
		row.replaceCR()
		end++
	case len(rest) > 0:
		end++
	}
	s.row = row
	s.line += textfile.CountBreaks(data[:end])
	return end, data[:end], nil
}

// replaceCR is for a row that ends in a lone CR, as its cells' lines then do.
func (r csvRow) replaceCR() {
	for i, c := range r.cells {
		r.cells[i].text = strings.ReplaceAll(c.text, "\r", "\n")
	}
}

// cell reads the cell that starts data, and returns its length. One that may go
// on beyond data takes all of it.
func (s *splitter) cell(data []byte, atEOF bool) (csvCell, int, error) {
	start := skipSpaces(data, 0)
	if start < len(data) && data[start] == '"' && (start == 0 || s.delimiter != '\t') {
		closing := closingQuote(data, start)
		end := skipSpaces(data, closing+1)
		switch {
		case closing < 0 && !atEOF:
			return csvCell{}, len(data), nil
		case closing >= 0 && s.endsCell(data, end):
			inner := strings.ReplaceAll(string(data[start+1:closing]), `""`, `"`)
			return csvCell{text: strings.ReplaceAll(inner, "\r\n", "\n"), quoted: true}, end, nil
		case start == 0 && s.delimiter != '\t':
			return csvCell{}, 0, textError("a cell starts with a quote, but does not end at the matching one",
				`close the quote, and write each quote inside the cell as ""`)
		}
	}
	end := start
	for !s.endsCell(data, end) {
		end++
	}
	return csvCell{text: string(data[:end])}, end, nil
}

func (s *splitter) endsCell(data []byte, i int) bool {
	return i == len(data) || data[i] == s.delimiter || data[i] == '\n' || data[i] == '\r'
}

// closingQuote returns the index of the partner of the quote at open, or -1.
func closingQuote(data []byte, open int) int {
	for i := open + 1; ; i += 2 {
		n := bytes.IndexByte(data[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		if i+1 == len(data) || data[i+1] != '"' {
			return i
		}
	}
}

func skipSpaces(data []byte, i int) int {
	for i < len(data) && data[i] == ' ' {
		i++
	}
	return i
}
