# Makes `go test` go on after a failure, and build only the packages that matter.
[ "$1" = test ] || [ "$1 $3" = "-C test" ] || exec go "$@"

# This variable replaces the flags in Go's env file, and so ours.
[ -z "$GOFLAGS" ] || export GOFLAGS="$(told go.flags) $GOFLAGS -failfast=false"

# Whether the pattern covers every package that matters. Otherwise they are another `go test`'s.
covers() {
    listed=" $(go list -e "$1" 2>/dev/null | tr '\n' ' ')"
    for package in $packages; do
        case $listed in *" $package "*) ;; *) return 1 ;; esac
    done
}

packages=$(told go.packages) previous=
for word; do
    shift
    case $previous,$word in
    *,-failfast | *,--failfast | *,-failfast=* | *,--failfast=*) ;;
    *-coverpkg,* | *,-*) set -- "$@" "$word" ;;
    *...) [ -n "$packages" ] && covers "$word" && set -- "$@" $packages || set -- "$@" "$word" ;;
    *) set -- "$@" "$word" ;;
    esac
    previous=$word
done
exec go "$@"
