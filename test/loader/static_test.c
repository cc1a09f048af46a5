// ofishim_load in a program linked with libofishim-static.a and libfabric.a.
#include "plain.h"

#include <dlfcn.h>
#include <stdlib.h>

static void the_linked_libfabric_serves_and_none_is_loaded(void **state)
{
    (void)state;
    const ofishim_fi_table *fi = NULL;
    assert_int_equal(ofishim_load(OFISHIM_FI_HEADER_VERSION, NULL, &fi), OFISHIM_OK);
    assert_string_equal(fi->path, "(static)");
    assert_int_equal(fi->version(), OFISHIM_FI_HEADER_VERSION);
    send_a_message_to_self(fi);
    assert_null(dlopen("libfabric.so.1", RTLD_LAZY | RTLD_NOLOAD));
}

static void another_library_is_refused(void **state)
{
    (void)state;
    assert_load_fails("libfabric.so.1", "has its own linked in");
}

int main(void)
{
    unsetenv("OFISHIM_LIBRARY");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_linked_libfabric_serves_and_none_is_loaded),
        cmocka_unit_test(another_library_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
