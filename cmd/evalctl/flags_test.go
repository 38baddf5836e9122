package main

import (
	"strings"
	"testing"

	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/reference"
)

func TestOnlyFlagsThatMayBeRepeatedTakeTwoValues(t *testing.T) {
	t.Parallel()
	for _, v := range verbTree().leaves() {
		for _, f := range reference.Flags(v.flags) {
			if f.Value == "" {
				continue
			}
			warnings := cmdline.Overridden(v.flags, []string{f.Name, "a=1", f.Name + "=b=2"})
			if repeatable := strings.Contains(f.Usage, "may be repeated"); repeatable != (len(warnings) == 0) {
				t.Errorf("%s %s (%s): warnings are %v", v.path, f.Name, f.Usage, warnings)
			}
		}
	}
}
