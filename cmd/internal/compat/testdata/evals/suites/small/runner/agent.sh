# HOME is the test's project. Case 3-hold runs for as long as the test keeps a file named hold there.
echo "$EVALCTL_CASE_ID" >>"$HOME/starts"
echo '{"cost_usd": 0.125}' >"$EVALCTL_METRICS_FILE"
case $EVALCTL_CASE_ID in
1-edit) echo edited >>note.txt ;;
3-hold) while [ -e "$HOME/hold" ]; do sleep 0.05; done ;;
4-error) exit 3 ;;
esac
echo ok
