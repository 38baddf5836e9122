package suite

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/importer"
	"evalctl/jobs/internal/spec"
	internaltext "evalctl/jobs/internal/textfile"
	"evalctl/jobs/suite/textfile"
)

// MaxCaseBytes is the limit on one case.
const MaxCaseBytes = spec.MaxCaseBytes

// Added tells what [AddCases] did.
type Added struct {
	Created   int    // cases that are new
	Existing  int    // cases that the suite had, with the same content
	CaseCount int    // in the suite now
	LastID    string // of the last case given
}

var errNothingNew = errors.New("nothing to add")

// AddCases appends cases to the suite in dir: all of them, or none if any has a problem. Messages
// call their origin source. [textfile.Records] reads them from JSON.
func AddCases(dir, source string, cases iter.Seq2[textfile.Record, error]) (Added, error) {
	lock, err := lock(dir)
	if err != nil {
		return Added{}, err
	}
	defer lock.Unlock()
	s, err := loadValid(dir)
	if err != nil {
		return Added{}, err
	}
	a := &appender{suite: s, checker: s.NewChecker(), source: source, known: map[string]knownCase{}}
	old, err := openOrPrepare(s)
	if err != nil {
		return Added{}, err
	}
	defer old.Close()
	err = rewrite(s.CasesPath(), func(f *os.File) error {
		a.out = bufio.NewWriter(f)
		if err := a.keepOld(old); err != nil {
			return err
		}
		return a.addAll(cases)
	})
	if errors.Is(err, errNothingNew) {
		err = nil
	}
	a.added.CaseCount = len(a.known)
	return a.added, err
}

// ImportOptions says how [Import] reads its input.
type ImportOptions struct {
	// Name is what messages call the input. Its extension, if any, is the default for Format.
	Name string
	// Format is jsonl, json, csv or tsv; empty goes by Name, and then by the content.
	Format string
	// Template is the case to make of each row: JSON with {{field}} in its strings. If it is nil,
	// the fields of a row are the keys of its case.
	Template []byte
}

// Import is [AddCases] with a case for each row of r: JSONL, JSON, CSV or TSV, gzipped or not.
func Import(dir string, r io.Reader, o ImportOptions) (Added, error) {
	return AddCases(dir, o.Name, importer.Cases(r, importer.Options(o)))
}

// openOrPrepare opens the cases file, or makes the directory for one that is still to be written.
func openOrPrepare(s *spec.Suite) (io.ReadCloser, error) {
	f, err := s.OpenCases()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return io.NopCloser(new(bytes.Reader)), os.MkdirAll(filepath.Dir(s.CasesPath()), 0o775)
	case err != nil:
		return nil, diag.CaseInvalid.Errorf("%v", err).At(s.CasesPath(), 0).
			Hintf("keep the cases file inside the suite")
	}
	return f, nil
}

type appender struct {
	suite   *spec.Suite
	checker *spec.Checker
	source  string
	out     *bufio.Writer // which keeps its first error for Flush
	known   map[string]knownCase
	added   Added
}

type knownCase struct {
	id, fingerprint string
	// line is where the source last gave it, or 0.
	line int
}

// keepOld copies the cases that are there, as their author formatted them. Only a file that is one
// JSON list, and so cannot be appended to, becomes a line for each case.
func (a *appender) keepOld(old io.Reader) error {
	text := bufio.NewReader(internaltext.Decode(old))
	start, _ := text.Peek(text.Size())
	isList := bytes.HasPrefix(bytes.TrimSpace(start), []byte("["))
	for record := range a.checker.Records() {
		// Problems of the existing cases are for validate to report.
		c := a.suite.Parse(a.suite.CasesPath(), record, &spec.Problems{})
		a.known[c.Key()] = knownCase{id: c.ID, fingerprint: c.Fingerprint()[:32]}
		if isList {
			a.write(record.JSON)
		}
	}
	if err := a.checker.Err(); err != nil || isList {
		return err
	}
	end := lastByte{Writer: a.out, last: '\n'}
	_, err := io.Copy(&end, text)
	if end.last != '\n' {
		a.write(nil)
	}
	return err
}

type lastByte struct {
	io.Writer
	last byte
}

func (w *lastByte) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.last = p[len(p)-1]
	}
	return w.Writer.Write(p)
}

func (a *appender) write(line []byte) {
	_, _ = a.out.Write(line)
	_ = a.out.WriteByte('\n')
}

func (a *appender) addAll(cases iter.Seq2[textfile.Record, error]) error {
	for record, err := range cases {
		if err != nil {
			a.checker.AddText(diag.CaseInvalid, a.source, err)
		} else if c, valid := a.checker.Case(a.source, record); valid {
			a.add(c, record)
		}
		if len(a.known) > spec.MaxCases {
			return spec.TooManyCases(a.source)
		}
	}
	a.checker.CheckLeaks()
	switch err := a.checker.Err(); {
	case err != nil:
		return err
	case a.added.Created+a.added.Existing == 0:
		return diag.CaseInvalid.Errorf("it holds no case").At(a.source, 0).Hintf("give one JSON object for each case")
	case a.added.Created == 0:
		return errNothingNew
	}
	return a.out.Flush()
}

func (a *appender) add(c *spec.Case, record textfile.Record) {
	fingerprint := c.Fingerprint()[:32]
	switch known, taken := a.known[c.Key()]; {
	case !taken:
		a.added.Created++
		a.write(c.WithID())
	case known.fingerprint == fingerprint:
		a.added.Existing++
	case known.line > 0:
		a.checker.Add(diag.CaseInvalid.Errorf("id %q is taken by the case on line %d", c.ID, known.line).
			At(a.source, record.Line).
			Hintf("give each case its own id; letter case alone is no difference"))
		return
	case known.id != c.ID:
		a.checker.Add(diag.RunConflict.Errorf("id %q differs from that of case %q only in letter case", c.ID, known.id).
			At(a.source, record.Line).
			Hintf("choose another id"))
		return
	default:
		a.checker.Add(diag.RunConflict.Errorf("case %q exists with other content", c.ID).At(a.source, record.Line).
			Hintf("edit %s, or choose another id", a.suite.CasesPath()))
		return
	}
	a.known[c.Key()], a.added.LastID = knownCase{c.ID, fingerprint, record.Line}, c.ID
}
