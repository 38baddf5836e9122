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
	return splitRowsWithin(r, delimiter, textfile.MaxBlank(maxRow))
}

func splitRowsWithin(r io.Reader, delimiter byte, maxBlank int) iter.Seq2[csvRow, error] {
	return func(yield func(csvRow, error) bool) {
		s := splitter{delimiter: delimiter, line: 1}
		scanner := textfile.NewScanner(r, maxRow+len("\r\n"), s.split)
		blankFrom, blank := 1, 0
		// After a failed read the scanner still offers its last, partial row.
		for scanner.Scan() && scanner.Err() == nil {
			blank += len(scanner.Bytes())
			switch {
			case s.row.width() > 0:
				blankFrom, blank = s.line, 0
				if !yield(s.row, nil) {
					return
				}
			case blank > maxBlank:
				yield(csvRow{}, textfile.TooMuchBlank(blankFrom, maxBlank))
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
	ending    string // of the last row that had one
}

// split is a bufio.SplitFunc that leaves the cells of its token in s.row.
func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if skipped := s.emptyRows(data); len(skipped) > 0 {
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
	rest := data[end:]
	if !atEOF && len(rest) < len("\r\n") {
		return 0, nil, nil
	}
	for _, ending := range []string{"\r\n", "\r", "\n"} {
		if bytes.HasPrefix(rest, []byte(ending)) {
			s.ending, end = ending, end+len(ending)
			break
		}
	}
	row.replaceEndings(s.ending)
	s.row = row
	s.line += textfile.CountBreaks(data[:end])
	return end, data[:end], nil
}

// emptyRows returns the whole lines at the start of data that hold only spaces
// and delimiters, so that a long run of them is passed in one step.
func (s *splitter) emptyRows(data []byte) []byte {
	end := 0
	for i, c := range data {
		switch {
		case c == '\n', c == '\r' && i+1 < len(data) && data[i+1] != '\n':
			end = i + 1
		case c != '\r' && c != ' ' && c != '\t' && c != s.delimiter:
			return data[:end]
		}
	}
	return data[:end]
}

// replaceEndings takes the line breaks in cells for LF if they are those of the
// file, which an editor may have changed all at once. Other ones are data.
func (r csvRow) replaceEndings(ending string) {
	if ending != "\r\n" && ending != "\r" {
		return
	}
	for i, c := range r.cells {
		r.cells[i].text = strings.ReplaceAll(c.text, "\r\n", "\n")
		if ending == "\r" {
			r.cells[i].text = strings.ReplaceAll(r.cells[i].text, "\r", "\n")
		}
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
			return csvCell{text: inner, quoted: true}, end, nil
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
