#!/bin/bash
# Of several installed libfabrics, the drop-in and the tool take the one that the dynamic linker does.
. test/harness/tap.sh
PATH=$PATH:/usr/sbin:/sbin
obstacle=$("$WITH_HOSTS" --probe) || skip_all "$obstacle"
. test/tool/programs.sh

CLIENT=$TEST_BUILD/test/loader/client
DROP_IN=$TEST_BUILD/lib/ofishim/libfabric
mkdir "$SCRATCH"/{z-vendor,a-site,foreign,x86_64}
for folder in z-vendor a-site foreign x86_64; do
    cp "$TEST_BUILD/test/loader/stub/libfabric.so.1" "$SCRATCH/$folder"
done
# Byte 4 of the header says 32 bits.
printf '\1' | dd of="$SCRATCH/foreign/libfabric.so.1" bs=1 seek=4 conv=notrunc status=none

# with_cache FOLDER,FOLDER COMMAND...: with those before the system's folders in the linker's cache.
with_cache() {
    printf '%s\n' "$SCRATCH/${1%,*}" "$SCRATCH/${1#*,}" 'include /etc/ld.so.conf' >"$SCRATCH/conf"
    # shellcheck disable=SC2016 # Expanded inside.
    "$WITH_HOSTS" 1 sh -c '{ [ ! -d /var/cache/ldconfig ] || mount -t tmpfs tmpfs /var/cache/ldconfig; } &&
        ldconfig -X -f "$0/conf" -C "$0/cache" && mount --bind "$0/cache" /etc/ld.so.cache &&
        exec "$@"' "$SCRATCH" "${@:2}"
}

unset OFISHIM_LIBRARY
for order in z-vendor,a-site a-site,z-vendor x86_64,a-site; do
    first=$SCRATCH/${order%,*}/libfabric.so.1
    check_output "the linker takes the first of $order" "=> $first " with_cache $order ldd "$CLIENT"
    check_output 'so does the drop-in' "forwarding to .* at $first" with_cache $order \
        env LD_LIBRARY_PATH="$DROP_IN" OFISHIM_LOG=info "$CLIENT" FABRIC_1.3 1.15
    check_output 'and the tool' "libfabric: $first, needed by" with_cache $order \
        "$OFISHIM" doctor --program-only "$CLIENT"
done

check_output "another architecture's file is passed over" "forwarding to .* at $SCRATCH/a-site/" \
    env LD_LIBRARY_PATH="$DROP_IN:$SCRATCH/foreign:$SCRATCH/a-site" OFISHIM_LOG=info "$CLIENT" FABRIC_1.3 1.15

system=$(ldd "$CLIENT" | sed -n 's|.*=> \(.*\)/libfabric.so.1 .*|\1|p')
check_output 'a system folder on LD_LIBRARY_PATH comes before the cache' "forwarding to .* at $system/" \
    with_cache z-vendor,a-site env LD_LIBRARY_PATH="$DROP_IN:$system" OFISHIM_LOG=info "$CLIENT" FABRIC_1.3 1.15

done_testing
