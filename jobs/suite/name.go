package suite

import "evalctl/jobs/internal/spec"

// Name returns the name of the suite in dir, without reading its cases.
func Name(dir string) (string, error) {
	s, err := spec.Load(dir)
	if err != nil {
		return "", err
	}
	return s.Name, nil
}
