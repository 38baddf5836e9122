. "$EVALCTL_SCORER_DIR/assert.sh"

prints yes sh leap.sh 2024
prints no sh leap.sh 1900
prints yes sh leap.sh 2000
