#!/bin/bash
# The multi-host harness itself: a test that believes its hosts are apart proves nothing otherwise.
# shellcheck disable=SC2016 # The quoted commands are expanded on the hosts.
. test/harness/tap.sh

check_fails 'a bad host count gets the usage' 'with-hosts N COMMAND' "$WITH_HOSTS" none true

if have_hosts 'hosts are apart'; then
    run "$WITH_HOSTS" 2 sh -c '
        "$HOSTS_SH" host1 "hostname; touch /dev/shm/mark"
        "$HOSTS_SH" host2 "hostname; ls /dev/shm; ip route"
        exit 7'
    is "the command's status is passed on" "$STATUS" 7
    is 'each has its own name and /dev/shm, and no route out' "${OUTPUT%% dev *}" \
        $'host1\nhost2\n10.77.0.0/24'
fi

done_testing
