# shellcheck shell=bash
# For a pipeline that ends in grep. The lines are joined into one, so each statement ends in a semicolon.

# `grep -q` leaves at its first match. This reads on, so that the commands before it can end by themselves, with their
# true exit codes. Some never end, so after a while it cuts them off, and returns 254.
crumbfs_drain() {
    local lines=0 end=$((SECONDS + 10));
    while [ $SECONDS -lt $end ] && read -r -n 4096 -t $((end - SECONDS)) _; do
        [ $((lines += 1)) -lt 50000 ] || return 254;
    done;
    [ $SECONDS -lt $end ] || return 254;
};

# It is given the exit codes of a pipeline that did not simply succeed. If grep matched, a failure before it ends the
# whole run, because `!` or `if` could otherwise turn that failure into a pass.
crumbfs_judge() {
    local last=${!#} each failure=0 cut=0;
    [ "$last" = 0 ] || [ "$last" = 254 ] || return "$last";
    for each in "${@:1:$#-1}"; do
        case $each in 141) cut=141;; 0) [ "$failure" != 0 ] || failure=$cut;; *) failure=$each;; esac;
    done;
    # A program that ignores SIGPIPE fails in its own way when it is cut off.
    [ "$last" = 0 ] || [ "$failure" = 0 ] || failure=141;
    [ "$failure" != 0 ] || return 0;
    local cause="grep matched, but a command before it exited with $failure";
    [ "$failure" = 141 ] || echo "crumbfs: $cause; if that is expected, write { COMMAND || true; } | grep" >&2;
    [ "$BASH_SUBSHELL" = 0 ] || kill -s USR1 $$;
    exit "$failure";
};
trap 'exit 1' USR1;
