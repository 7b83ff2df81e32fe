# Puts our hooks back where the command has set its own PYTHONPATH.
case :$PYTHONPATH: in
*":$folder:"*) ;;
*) [ -z "$HANDRAIL_TESTS" ] || export PYTHONPATH="$folder${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "$program" "$@"
