# Prints 100,000 numbers in gzip, or only the first part of that, as TROUBLE says.
numbers() { seq 100000 | gzip; }

echo "$TROUBLE" > last_run
case "$TROUBLE" in
    hang) numbers | head -c 50000; touch hanging; sleep 60 ;;
    cut) numbers | head -c 120000 ;;
    *) numbers ;;
esac
