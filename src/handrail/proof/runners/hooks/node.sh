# Puts our hook back where the command has set its own NODE_OPTIONS.
case $NODE_OPTIONS in
*handrail-tests/node_modules/preload.cjs*) ;;
*) [ -z "$HANDRAIL_TESTS" ] || export NODE_OPTIONS="$NODE_OPTIONS $(told node.options)" ;;
esac
exec node "$@"
