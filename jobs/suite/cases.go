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
	Existing  int    // cases that the suite had by their turn, with the same content
	Repeated  int    // those of Existing that an earlier one of the same input gave
	CaseCount int    // in the suite now
	LastID    string // of the last case given
	Suite     string // its name
}

var errNothingNew = errors.New("nothing to add")

// AddCases appends cases to the suite in dir: all of them, or none if any has a problem. Messages
// call their origin source. [textfile.Records] reads them from JSON.
func AddCases(dir, source string, cases iter.Seq2[textfile.Record, error]) (Added, error) {
	return addCases(dir, source, cases, nil)
}

func addCases(dir, source string, cases iter.Seq2[textfile.Record, error], warn func(diag.Warning)) (Added, error) {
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
		if err := a.readOld(); err != nil {
			return err
		}
		a.out = &casesWriter{out: bufio.NewWriter(f), windows1252: a.checker.EncodingAssumed}
		if err := a.out.keep(old); err != nil {
			return err
		}
		return a.addAll(cases)
	})
	if errors.Is(err, errNothingNew) {
		err = nil
	}
	if warn != nil {
		for _, w := range a.checker.Warnings() {
			warn(w)
		}
	}
	a.added.Suite, a.added.CaseCount = s.Name, len(a.known)
	return a.added, err
}

// ImportOptions says how [Import] reads its input.
type ImportOptions struct {
	// Name is what messages call the input. Its extension, if any, is the default for Format.
	Name string
	// Format is jsonl, json, csv, tsv or parquet; empty goes by Name, and then by the content.
	Format string
	// Template is the case to make of each row: JSON with {{field}} in its strings. If it is nil,
	// the fields of a row are the keys of its case.
	Template []byte
	// Rows is the dotted path of the list of rows inside a JSON document.
	Rows string
	// Columns names the columns of a table that has no header. An empty name leaves one out.
	Columns []string
	// Encoding is that of the text, by a name that browsers know; empty goes by the content.
	Encoding string
	// Verbatim says that the input is whole cases in JSON, to be taken as they are written. Of the
	// other options, only Name and Warn then apply.
	Verbatim bool
	// Warn, unless it is nil, is told of what may not be what the user meant.
	Warn func(diag.Warning)
}

// Import is [AddCases] with a case for each row of r: JSONL, JSON, CSV or TSV, gzipped or not, or
// Parquet. For Parquet, r must be an [io.ReaderAt] and an [io.Seeker], as a regular file is.
func Import(dir string, r io.Reader, o ImportOptions) (Added, error) {
	return addCases(dir, o.Name, importer.Cases(r, importer.Options(o)), o.Warn)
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
	out     *casesWriter
	known   map[string]knownCase
	added   Added
}

type knownCase struct {
	id, fingerprint string
	// line is where the source last gave it, or 0.
	line int
}

// readOld learns the cases that are there.
func (a *appender) readOld() error {
	for record := range a.checker.Records() {
		// Problems of the existing cases are for validate to report.
		c := a.suite.Parse(a.suite.CasesPath(), record, &spec.Problems{})
		a.known[c.Key()] = knownCase{id: c.ID, fingerprint: c.Fingerprint()[:32]}
	}
	return a.checker.Err()
}

func (a *appender) addAll(cases iter.Seq2[textfile.Record, error]) error {
	mistakes := 0
	for record, err := range cases {
		if mistakes == internaltext.MaxMistakes {
			a.addProblem(internaltext.TooManyMistakes(record.Line))
			break
		}
		if err != nil {
			a.addProblem(err)
		}
		if err != nil || !a.add(record) {
			mistakes++
		}
		if len(a.known) > spec.MaxCases || a.added.Repeated > spec.MaxCases {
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
	return a.out.flush()
}

// addProblem records an error in reading the source.
func (a *appender) addProblem(err error) {
	e, explained := errors.AsType[*diag.Error](err)
	switch {
	case !explained:
		a.checker.AddText(diag.CaseInvalid, a.source, err)
	case e.Code == diag.Usage:
		a.checker.Add(e)
	default:
		a.checker.Add(e.At(a.source, 0))
	}
}

// add reports whether the record is a valid case that conflicts with no other.
func (a *appender) add(record textfile.Record) bool {
	c, valid := a.checker.Case(a.source, record)
	if !valid {
		return false
	}
	fingerprint := c.Fingerprint()[:32]
	switch known, taken := a.known[c.Key()]; {
	case !taken:
		a.added.Created++
		a.out.add(c.WithID())
	case known.fingerprint == fingerprint:
		a.added.Existing++
		if known.line > 0 {
			a.added.Repeated++
		}
	case known.line > 0:
		a.checker.Add(diag.CaseInvalid.Errorf("id %q is taken by the case on line %d", c.ID, known.line).
			At(a.source, record.Line).
			Hintf("give each case its own id; letter case alone is no difference"))
		return false
	case known.id != c.ID:
		a.checker.Add(diag.RunConflict.Errorf("id %q differs from that of case %q only in letter case", c.ID, known.id).
			At(a.source, record.Line).
			Hintf("choose another id"))
		return false
	default:
		a.checker.Add(diag.RunConflict.Errorf("case %q exists with other content", c.ID).At(a.source, record.Line).
			Hintf("edit %s, or choose another id", a.suite.CasesPath()))
		return false
	}
	a.known[c.Key()], a.added.LastID = knownCase{c.ID, fingerprint, record.Line}, c.ID
	return true
}
