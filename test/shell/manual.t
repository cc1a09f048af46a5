#!/bin/bash
# The manual keeps up with the code.
. test/harness/tap.sh

settings() { grep -oE 'OFISHIM_[A-Z_]+' | sort -u; }

known=$(sed -n '/known_variables{/,/}/p' src/base/settings.cpp | settings)
like 'the known settings are read' "$known" '^OFISHIM_PROVIDER$'
for page in docs/settings.md docs/man/ofishim-settings.7; do
    is "$page has every setting" "$(comm -23 <(echo "$known") <(settings <$page))" ''
done

broken=
# The installed manual holds only a part of the source tree.
for page in "$TEST_BUILD"/share/doc/ofishim/{,docs/,bench/,test/*/}*.md; do
    while read -r target; do
        [[ -e $(dirname "$page")/$target ]] || broken+=" $page:$target"
    done < <(grep -oP '\]\(\K[^):#]+(?=[)#])' "$page")
done
is 'every link of the installed manual leads to a file' "$broken" ''

# All the library's text, with adjacent literals joined.
find src \( -name '*.[ch]pp' -o -name '*.c' \) -exec cat {} + | perl -0777 -pe 's/"\s*(PRI\w+\s*)?"//g' >"$SCRATCH/messages"
# shellcheck disable=SC2016 # The backquotes are Markdown's.
quoted=$(cut -s -d '|' -f 2 docs/troubleshooting.md | grep -E '^ `' | grep -vE '^ `(ofishim |OFISHIM_)' |
    grep -oE '`[^`]+`' | tr -d '`' | sed 's/ *… */\n/g')
like 'the quoted messages are read' "$quoted" '^libfabric was not found$'
stale=
while read -r words; do
    grep -qF -- "$words" "$SCRATCH/messages" || stale+=" <$words>"
done <<<"$quoted"
is 'each message in the troubleshooting page is a real one' "$stale" ''

if [[ -x $TEST_BUILD/bin/ofishim ]]; then
    commands=$("$TEST_BUILD/bin/ofishim" --help | sed -n '/^Subcommands/,$s/^  \([a-z]*\) .*/\1/p')
    like 'the commands are read' "$commands" '^doctor$'
    page=$(tr -d "\\\\" <docs/man/ofishim.1)
    for command in $commands; do
        missing=
        for word in $("$TEST_BUILD/bin/ofishim" "$command" --help | grep -oE -- '--[a-z-]+') ".SS $command"; do
            [[ $page == *"$word"* ]] || missing+=" $word"
        done
        is "the man page has $command and its options" "$missing" ''
    done
else
    skip "the tool's man page" 'built without the tool'
fi

done_testing
