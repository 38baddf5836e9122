// Package importer turns a data file into cases: each row of the file becomes
// one JSON object. Validating the cases and giving them ids is the caller's job.
//
// # Files
//
// A file is JSONL, JSON (an array of objects, objects one after another, or a
// list inside a document), CSV, TSV or Parquet. Text is in a stated encoding, or
// in any that [textfile.Decode] reads. Gzip and Parquet are recognised by
// content. The format of text is the one asked for, else the extension's (.jsonl,
// .ndjson, .json, .csv, .tsv, .tab, each with or without .gz), else JSON if it
// starts with { or [, else a table. Other binary files are refused, and so is a
// file with no rows. docs/importing.md is the manual, and has the limits.
//
// # Tables
//
//   - The header is the row, among the first 50, that names the most case keys
//     or, with a template, the most of its fields. Rows above it are titles.
//     With stated columns there is no header, and no title.
//   - The delimiter is the one of comma, semicolon, tab and | that gives this
//     header, unless Excel's first line "sep=;" names it.
//   - Column names are matched whatever their letter case and padding, with a
//     space or hyphen for an underscore. Two that match each other are an error.
//   - Empty rows, empty unnamed columns, repeats of the header (joined files)
//     and an unnamed first column of row numbers are skipped. A row with fewer
//     cells than the header, with text beyond it, or with a NUL, is an error.
//   - A cell in double quotes may hold delimiters, "" for a quote, and line
//     breaks, which are read as LF if the row itself ends in CRLF or CR. A quote
//     elsewhere in a cell is text. In TSV so is a leading quote, unless its
//     partner ends the cell.
//   - Cells are text: 007 stays 007, and white space is kept. It is trimmed only
//     from id, group, diff, tags, numbers and the path of a tree or threshold,
//     and from the unquoted cells of a row that, like its header, has a space
//     after every delimiter.
//
// # Case keys
//
// With no template, the columns or fields are the case's keys. Known keys are
// matched like column names, and a dot reaches into them: expect.exact,
// expect.numeric_threshold.gte, workspace.src/main.py (the file src/main.py).
// Other names are kept as they are, dots and all. A key given twice is an error.
//
// An empty cell or a null is an absent key. In expect so is a cell of white
// space. Those in expect and hidden are counted for a warning. Other cells are
// read by their key:
//
//   - expect.exit_code, and gte and lte in expect.numeric_threshold: a number.
//     A point is the decimal mark. So is a comma, but 1,234 is an error, as it
//     could be either of two numbers.
//   - expect, expect.numeric_threshold and expect.json_schema: JSON.
//   - tags, and the lists in expect (text_contains, text_not_contains,
//     text_regex, files_exist, files_changed, files_forbidden): a JSON array of
//     strings, or else one string. Tags may also be separated by commas.
//   - workspace, hidden and solution: a JSON object or array, or else a path.
//
// Values from JSON or Parquet keep their type, except that a string is converted
// where a number or JSON is wanted, and a number or boolean where text is.
//
// # Templates
//
// A template is one JSON object, the case to make of each row. In its strings,
// keys too, {{field}} or {{ field }} is replaced by that field of the row, once:
// what is put in is never searched for placeholders. A dotted path reaches into
// nested JSON, also in a cell, as in {{answers.text.0}}. Write {{{{ for a literal
// {{; }} needs no escape. Fields that the template does not name are left out.
// The filters |lines, |json, |after:TEXT, |trim, |regex, |glob and |raw may follow
// a field's name.
//
// A string that is exactly one placeholder takes the field's value if that is a
// list, an object or null, or if the key wants a number or lies in
// expect.json_schema. Other numbers and booleans become text, as spelled. Inside
// a longer string, lists and objects become their JSON, with a warning, and
// null is an error, as is a blank in expect. So is a field that the row lacks.
//
// The filled template is then read by the rules for case keys, so a cell that
// is the whole value of a known key is converted, or absent, as described there.
package importer
