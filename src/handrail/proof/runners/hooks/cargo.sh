# Makes `cargo test` and `cargo nextest run` go on after a failure, and name each test.
last= first=
for word; do
    case $first,$word in
    ,[+-]* | nextest,-*) ;;
    ,nextest) first=nextest ;;
    ,test | ,t | nextest,run | nextest,r) last=$word && break ;;
    *) break ;;
    esac
done
[ -n "$last" ] || exec cargo "$@"

# Cargo builds only the targets that matter, unless the command or the folder chooses others.
targets=$(told cargo.targets)
for file in $(told cargo.files); do [ -f "$file" ] || targets=; done
for word; do
    case $word in
    --) break ;;
    --lib | --bin* | --test* | --doc | --example* | --bench* | --all-targets) targets= ;;
    -p* | --package* | --manifest-path* | --exclude* | --archive-file*) targets= ;;
    esac
done

dashes=-- previous= for_programs=
for word; do
    shift
    case $previous,$word in
    *,-q | *,--quiet | *,-v | *,-vv | *,--verbose) ;;
    *,--no-fail-fast | *,--nff | *,--fail-fast | *,--ff | *,--max-fail* | --max-fail,*) ;;
    *,"$last") set -- "$@" "$word" --no-fail-fast $targets && last=/ ;;
    *) set -- "$@" "$word" ;;
    esac
    case $word in --) dashes= ;; --message-format* | --format*) for_programs=1 ;; esac
    previous=$word
done
filters=$(told "cargo.${first:-test}")
[ -z "$filters" ] || set -- "$@" $dashes $filters

export CARGO_TERM_QUIET=false
[ -z "$for_programs" ] || exec cargo "$@"
exec cargo "$@" 2>&1 # so that each target's name comes just before its tests
