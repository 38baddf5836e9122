package spec

import (
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/textfile"
)

// TooManyCases is the refusal of a file that goes past [MaxCases].
func TooManyCases(file string) error {
	return diag.CaseInvalid.Errorf("more than the limit of 1,000,000 cases").At(file, 0).Hintf("split the suite")
}

// hasTooManyLines is the cheap half of a quick refusal: checking and copying a million cases
// before refusing the next would take a long time.
func (s *Suite) hasTooManyLines() bool {
	f, err := s.OpenCases()
	if err != nil {
		return false
	}
	defer f.Close()
	return textfile.HasLines(f, MaxCases, 2*MaxCaseBytes)
}

func (s *Suite) hasTooManyRecords() bool {
	records := 0
	for range s.NewChecker().Records() {
		records++
		if records > MaxCases {
			return true
		}
	}
	return false
}
