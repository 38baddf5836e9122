package trial

import (
	"strings"
	"testing"
)

func TestSubstitution(t *testing.T) {
	vars := map[string]string{
		"EVALCTL_WORKSPACE": "/w",
		"EVALCTL_TASK_FILE": "/t",
		taskVar:             "<$EVALCTL_WORKSPACE>",
		caseIDVar:           "<id>",
	}
	for _, c := range []struct{ before, arg, want string }{
		{"agent", "$EVALCTL_WORKSPACE/a:${EVALCTL_WORKSPACE}b", "/w/a:/wb"},
		{"agent", "$EVALCTL_WORKSPACES $HOME $ ${ $$EVALCTL_TASK_FILE", "$EVALCTL_WORKSPACES $HOME $ ${ $/t"},
		{"agent", "$EVALCTL_TASK", "<$EVALCTL_WORKSPACE>"},
		{"agent", "--id=${EVALCTL_CASE_ID}", "--id=<id>"},
		{"agent -c", "$EVALCTL_CASE_ID", "<id>"},
		{"agent", "id=$EVALCTL_CASE_ID", "id=$EVALCTL_CASE_ID"},
		{"agent", "--id=x$EVALCTL_CASE_ID", "--id=x$EVALCTL_CASE_ID"},
		{"sh agent.sh -c", "$EVALCTL_CASE_ID", "<id>"},
		{"sh -c script", "$EVALCTL_CASE_ID", "<id>"},
		{"sh -c", "echo $EVALCTL_TASK > $EVALCTL_TASK_FILE", "echo $EVALCTL_TASK > /t"},
		{"sh -c", "$EVALCTL_TASK", "$EVALCTL_TASK"},
		{"sh -ce --", "$EVALCTL_TASK", "$EVALCTL_TASK"},
		{"env /bin/bash --login -eo pipefail -c", "$EVALCTL_TASK", "$EVALCTL_TASK"},
	} {
		if got := substituteArg(c.arg, vars, isScript(strings.Fields(c.before))); got != c.want {
			t.Errorf("%q after %q is %q, want %q", c.arg, c.before, got, c.want)
		}
	}
}
