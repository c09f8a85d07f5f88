# Bash completion for saew. It reads saew's own --help, so it knows every command and option.
# shellcheck shell=bash

_saew_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_saew() {
    local program=$1 word=$2 previous=$3 help value
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _saew_offer "$("$program" --help | sed -n '/^Example/q; s/^  \([a-z-]*\) .*/\1/p')" "$word"
        return
    fi
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return
    value=$(awk -v option="$previous" '/^  --/ && $1 == option { print $2 }' <<<"$help")
    if [[ $value == *'|'* ]]; then
        _saew_offer "${value//|/ }" "$word"
    elif [[ $word == -* ]]; then
        _saew_offer "$(awk '/^  --/ { print $1 }' <<<"$help")" "$word"
    elif ((COMP_CWORD == 2)) && [[ ${help%%$'\n'*} == *MODEL* ]]; then
        _saew_offer "$("$program" status --timeout 0.3 2>/dev/null |
            awk 'listed { print $NF } $NF == "model" { listed = 1 }')" "$word"
    elif ((COMP_CWORD == 2)); then
        value=$(awk 'NR == 1 && $4 ~ /\|/ { print $4 }' <<<"$help")
        _saew_offer "${value//|/ }" "$word"
    fi
}

complete -o default -F _saew saew
