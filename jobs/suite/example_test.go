package suite_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"evalctl/jobs/suite"
	"evalctl/jobs/suite/textfile"
)

func Example() {
	dir, err := os.MkdirTemp("", "suite")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "suite.json"),
		[]byte(`{"name": "sums", "runner": {"argv": ["bc"], "stdin": "task"}}`), 0o644); err != nil {
		panic(err)
	}
	if _, err := suite.AddScorer(dir, suite.Scorer{Name: "exact", Trim: true}); err != nil {
		panic(err)
	}

	for range 2 {
		cases := strings.NewReader(`{"id": "small", "task": "1 + 2\n", "expect": {"exact": "3"}}`)
		added, err := suite.AddCases(dir, "the example", textfile.Records(cases, suite.MaxCaseBytes))
		fmt.Println(added.Created, "new,", added.Existing, "existing:", err)
	}

	summary, err := suite.Validate(dir)
	fmt.Println(summary.Name, summary.CaseCount, err)
	// Output:
	// 1 new, 0 existing: <nil>
	// 0 new, 1 existing: <nil>
	// sums 1 <nil>
}
