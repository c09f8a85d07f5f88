#!/bin/sh
# Prints the man page of saew, with a section for each command made from its --help.
# Usage: manual.sh SAEW
set -eu
saew=$1

describe() {
    "$saew" "$1" --help | sed 's/\\/\\e/g; s/-/\\-/g' | awk '
        sub(/^Usage: /, "") { print ".SS " $0; next }
        /^Options:/ { options = 1; next }
        /^Example:/ { print ".PP\nExample:\n.PP\n.EX"; options = 0; example = 1; next }
        options && /^  \\-/ {
            split(substr($0, 3), part, /  +/)
            print ".TP\n.B " part[1]
            if (part[2] != "") print "\\&" part[2]
            next
        }
        /^$/ { if (!options && text) print ".PP"; text = 0; next }
        { if (!example) sub(/^ +/, ""); print "\\&" $0; text = 1 }
        END { print ".EE" }' | awk '$0 != ".PP" || last != ".PP" { print } { last = $0 }'
}

cat <<END
.TH SAEW 1 "" "$("$saew" --version)" "User Commands"
.SH NAME
saew \\- find the few features that matter in a stream
.SH SYNOPSIS
.B saew
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
.B saew
feeds, queries, scores and watches the models of the
.B saewd
daemon.
Its commands
.B fit
and
.B tune
learn from files with no daemon.
Results go to standard output; notes, progress and errors go to standard error.
.SH COMMANDS
END
for name in $("$saew" --help | sed -n '/^Options/q; s/^  \([a-z]*\) .*/\1/p'); do
    describe "$name"
done
cat <<'END'
.SH ENVIRONMENT
.BR SAEW_DAEMON ,
.BR SAEW_PUBLISH ,
.B SAEW_KEY
and
.B SAEW_SERVER_KEY
stand in for the options of the same names.
.SH EXIT STATUS
0 on success, 1 for a failure, 2 for a wrong command line.
.SH SEE ALSO
.BR saewd (1)
END
