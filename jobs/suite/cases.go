package suite

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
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
	// NoRunner is set if the suite names no runner yet, for which [Validate] fails it.
	NoRunner bool
}

var errNothingNew = errors.New("nothing to add")

// AddCases appends cases to the suite in dir: all of them, or none if any has a problem. Messages
// call their origin source. [textfile.Records] reads them from JSON.
func AddCases(dir, source string, cases iter.Seq2[textfile.Record, error]) (Added, error) {
	a := appender{source: source}
	return a.appendTo(dir, cases)
}

func (a *appender) appendTo(dir string, cases iter.Seq2[textfile.Record, error]) (Added, error) {
	lock, err := lock(dir)
	if err != nil {
		return Added{}, err
	}
	defer lock.Unlock()
	s, err := loadValid(dir)
	if err != nil {
		return Added{}, err
	}
	a.suite, a.checker, a.known = s, s.NewChecker(), map[string]knownCase{}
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
	a.warnings = a.checker.Warnings()
	a.added.Suite, a.added.CaseCount = s.Name, len(a.known)
	a.added.NoRunner = !s.HasRunner() && len(s.RunnerNames()) == 0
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
	var ofInput []diag.Warning
	options := importer.Options(o)
	options.Warn = func(w diag.Warning) { ofInput = append(ofInput, w) }
	a := appender{source: o.Name}
	added, err := a.appendTo(dir, importer.Cases(r, options))
	if o.Warn == nil {
		return added, err
	}
	for _, w := range ofInput {
		if err == nil && added.Created > 0 {
			// Importing again would conflict with these cases or, if they have no ids, add to them.
			lines := lineRange{a.out.keptLines + 1, a.out.keptLines + added.Created}
			w.Message += fmt.Sprintf("; before you import again, remove what this import added: %s of %s",
				describeLines(lines), a.suite.CasesPath())
		}
		o.Warn(w)
	}
	for _, w := range a.warnings {
		o.Warn(w)
	}
	return added, err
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
	suite    *spec.Suite
	checker  *spec.Checker
	source   string
	out      *casesWriter
	known    map[string]knownCase
	added    Added
	warnings []diag.Warning // of the cases, whatever they were read from
	// givenAgain has the lines in the cases file of the cases whose ids the source gives too.
	givenAgain []int
	// changed counts those that it gives other content, and firstChanged is the first of them.
	changed      int
	firstChanged knownCase
}

type knownCase struct {
	id, fingerprint string
	// line is where the source last gave it, or 0.
	line int
	// storedLine is where it starts in the cases file; 0 for a new case, and once the source has given it.
	storedLine int
}

// readOld learns the cases that are there.
func (a *appender) readOld() error {
	for record := range a.checker.Records() {
		// Problems of the existing cases are for validate to report.
		c := a.suite.Parse(a.suite.CasesPath(), record, &spec.Problems{})
		a.known[c.Key()] = knownCase{id: c.ID, fingerprint: c.Fingerprint()[:32], storedLine: record.Line}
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
	if a.changed > 0 {
		a.checker.Add(a.conflict())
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

// conflict is one error for all the cases that exist with other content.
func (a *appender) conflict() error {
	message, what := fmt.Sprintf("case %q exists with other content", a.firstChanged.id), "the case"
	if a.changed > 1 {
		message += fmt.Sprintf(", like %d more of those given", a.changed-1)
	}
	if len(a.givenAgain) > 1 {
		what = "the cases"
	}
	return diag.RunConflict.Errorf("%s", message).At(a.source, a.firstChanged.line).
		Hintf("to replace what is there, remove %s on %s of %s and try again; or choose another id",
			what, describeLines(rangesOf(a.givenAgain)...), a.suite.CasesPath())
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

// add reports whether the record is free of problems that are listed one by one.
func (a *appender) add(record textfile.Record) bool {
	c, valid := a.checker.Case(a.source, record)
	if !valid {
		return false
	}
	given := knownCase{id: c.ID, fingerprint: c.Fingerprint()[:32], line: record.Line}
	known, taken := a.known[c.Key()]
	switch {
	case !taken:
		a.added.Created++
		a.out.add(c.WithID())
	case known.fingerprint == given.fingerprint:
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
		a.changed++
		a.firstChanged = cmp.Or(a.firstChanged, given)
	}
	if known.storedLine > 0 {
		a.givenAgain = append(a.givenAgain, known.storedLine)
	}
	a.known[c.Key()], a.added.LastID = given, c.ID
	return true
}
