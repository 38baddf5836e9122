. "$EVALCTL_SCORER_DIR/assert.sh"

prints fits sh quota.sh 100
prints over sh quota.sh 500
