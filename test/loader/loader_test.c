// ofishim_load in a program that is not linked to libfabric.
#include "plain.h"

#include <rdma/fi_errno.h>

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Valid until the next call.
static const char *built(const char *path)
{
    static char whole[PATH_MAX];
    (void)snprintf(whole, sizeof whole, "%s/%s", getenv("TEST_BUILD"), path);
    return whole;
}

static const ofishim_fi_table *load(uint32_t headers, const char *library)
{
    const ofishim_fi_table *fi = NULL;
    if (ofishim_load(headers, library, &fi) != OFISHIM_OK) fail_msg("%s", ofishim_last_error());
    return fi;
}

static void own_handler(int number)
{
    (void)number;
}

static void assert_handlers_survive(const char *library)
{
    enum { SIGNALS = 32 };
    struct sigaction before[SIGNALS];
    assert_ptr_not_equal(signal(SIGINT, own_handler), SIG_ERR);
    for (int number = 1; number < SIGNALS; ++number) sigaction(number, NULL, &before[number]);
    const ofishim_fi_table *fi = load(OFISHIM_FI_HEADER_VERSION, library);
    struct fi_info *info = NULL;
    assert_int_equal(fi->getinfo(FI_VERSION(1, 15), NULL, NULL, 0, NULL, &info), 0);
    fi->freeinfo(info);
    for (int number = 1; number < SIGNALS; ++number) {
        struct sigaction now;
        sigaction(number, NULL, &now);
        assert_ptr_equal(now.sa_handler, before[number].sa_handler);
    }
    assert_ptr_equal(signal(SIGINT, SIG_DFL), own_handler);
}

// This comes first, while no libfabric is loaded.
static void the_real_library_takes_no_signal_handlers(void **state)
{
    (void)state;
    assert_null(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD));
    assert_handlers_survive(NULL);
}

static void nor_does_one_that_tries(void **state)
{
    (void)state;
    assert_handlers_survive(built("test/loader/stub"));
}

static void plain_libfabric_works_through_the_table(void **state)
{
    (void)state;
    const ofishim_fi_table *fi = load(OFISHIM_FI_HEADER_VERSION, NULL);
    assert_int_equal(fi->struct_size, sizeof *fi);
    assert_string_equal(fi->strerror(FI_ETRUNC), "Truncation error");
    const enum fi_ep_type type = FI_EP_RDM;
    assert_string_equal(fi->tostr(&type, FI_TYPE_EP_TYPE), "FI_EP_RDM");
    send_a_message_to_self(fi);
}

static void one_library_gives_one_table(void **state)
{
    (void)state;
    const ofishim_fi_table *fi = load(FI_VERSION(1, 17), NULL);
    assert_ptr_equal(load(FI_VERSION(1, 15), fi->path), fi);
    const ofishim_fi_table *stub = load(FI_VERSION(1, 17), built("test/loader/stub"));
    assert_ptr_equal(load(FI_VERSION(1, 17), built("test/loader/stub/libfabric.so.1")), stub);
    assert_ptr_not_equal(stub, fi);
    assert_int_equal(stub->version(), FI_VERSION(1, 15));
    assert_null(stub->fabric2);
    assert_ptr_equal(load(FI_VERSION(1, 17), NULL), fi);
}

static void structs_are_widened_for_newer_headers(void **state)
{
    (void)state;
    enum { DOMAIN_1_15 = 192, DOMAIN_2_7 = 232, EP_1_15 = 96, EP_2_7 = 104 };
    static const char zeros[DOMAIN_2_7];
    const ofishim_fi_table *fi = load(FI_VERSION(2, 7), built("test/loader/stub"));
    struct fi_info *hints = fi->allocinfo();
    assert_memory_equal(hints->domain_attr, zeros, DOMAIN_2_7);
    assert_memory_equal(hints->ep_attr, zeros, EP_2_7);

    hints->domain_attr->mr_cnt = 9;
    ((char *)hints->domain_attr)[DOMAIN_2_7 - 1] = 1;
    struct fi_info *copy = fi->dupinfo(hints);
    assert_memory_equal(copy->domain_attr, hints->domain_attr, DOMAIN_2_7);

    // A demand that the library would not see is refused.
    struct fi_info *info = NULL;
    assert_int_equal(fi->getinfo(fi->version(), NULL, NULL, 0, hints, &info), -FI_ENODATA);
    ((char *)hints->domain_attr)[DOMAIN_2_7 - 1] = 0;
    assert_int_equal(fi->getinfo(fi->version(), NULL, NULL, 0, hints, &info), 0);
    assert_int_equal(info->domain_attr->mr_cnt, 9);
    assert_memory_equal((char *)info->domain_attr + DOMAIN_1_15, zeros, DOMAIN_2_7 - DOMAIN_1_15);
    assert_memory_equal((char *)info->ep_attr + EP_1_15, zeros, EP_2_7 - EP_1_15);
    fi->freeinfo(info);
    fi->freeinfo(copy);
    fi->freeinfo(hints);

    send_a_message_to_self(load(FI_VERSION(2, 7), NULL));
}

// Headers from between two releases carry the older one's number and the newer one's members.
static void structs_have_room_for_unreleased_members(void **state)
{
    (void)state;
    const ofishim_fi_table *fi = load(FI_VERSION(1, 15), built("test/loader/stub"));
    struct fi_info *hints = fi->allocinfo();
    assert_true(malloc_usable_size(hints->domain_attr) >= 232);
    fi->freeinfo(hints);
}

static void each_failure_has_its_own_message(void **state)
{
    (void)state;
    assert_load_fails(built("nowhere/libfabric.so.1"), "libfabric was not found at");
    assert_load_fails(built("test/loader"), "holds no libfabric.so.1");
    assert_load_fails("libnot-installed.so.1", "libfabric was not found (libnot-installed.so.1");
    assert_load_fails(built("test/loader/needy"), "a dependency of");
    assert_load_fails(built("test/loader/needy"), "libdependency.so");
    assert_load_fails(__FILE__, "is not a shared library");
    assert_load_fails("/dev/null", "is not a shared library");
    assert_load_fails("libm.so.6", "is not a libfabric");
    assert_load_fails(built("test/loader/partial"), "lacks the symbol fi_fabric");
    assert_load_fails(built("lib/ofishim/libfabric"), "ofishim's own drop-in");
}

static void a_failed_override_is_not_replaced(void **state)
{
    (void)state;
    const char *before = getenv("OFISHIM_LIBRARY");
    char *saved = strdup(before != NULL ? before : "");
    setenv("OFISHIM_LIBRARY", built("nowhere"), 1);
    assert_load_fails(NULL, "nowhere");
    assert_non_null(strstr(load(FI_VERSION(1, 15), built("test/loader/stub"))->path, "stub"));
    setenv("OFISHIM_LIBRARY", saved, 1);
    free(saved);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    const ofishim_fi_table *fi = NULL;
    assert_int_equal(ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, NULL), OFISHIM_ERR_ARGUMENT);
    assert_int_equal(ofishim_load(FI_MAJOR_VERSION, NULL, &fi), OFISHIM_ERR_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_real_library_takes_no_signal_handlers),
        cmocka_unit_test(nor_does_one_that_tries),
        cmocka_unit_test(plain_libfabric_works_through_the_table),
        cmocka_unit_test(one_library_gives_one_table),
        cmocka_unit_test(structs_are_widened_for_newer_headers),
        cmocka_unit_test(structs_have_room_for_unreleased_members),
        cmocka_unit_test(each_failure_has_its_own_message),
        cmocka_unit_test(a_failed_override_is_not_replaced),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
