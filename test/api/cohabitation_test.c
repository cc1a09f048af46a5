// The application already uses libfabric: we share its copy and leave it working.
#include "support/choice.h"

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

struct application {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_ep *ep;
    fi_addr_t self;
    const char *path;
};

#define CALL(library, name) ((__typeof__(&(name)))dlsym(library, #name))

// As an MPI's plug-in would: privately, and without our loader.
static struct application start_application(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    struct link_map *map = NULL;
    assert_non_null(library);
    assert_int_equal(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
    struct application app = {.path = map->l_name};

    struct fi_info *hints = CALL(library, fi_dupinfo)(NULL);
    struct fi_info *info = NULL;
    hints->caps = FI_MSG;
    hints->ep_attr->type = FI_EP_RDM;
    hints->fabric_attr->prov_name = strdup("tcp");
    hints->domain_attr->name = strdup("lo");
    assert_int_equal(CALL(library, fi_getinfo)(FI_VERSION(1, 15), NULL, NULL, 0, hints, &info), 0);
    struct fi_av_attr av_attributes = {0};
    struct fi_cq_attr cq_attributes = {.format = FI_CQ_FORMAT_CONTEXT};
    assert_int_equal(CALL(library, fi_fabric)(info->fabric_attr, &app.fabric, NULL), 0);
    assert_int_equal(fi_domain(app.fabric, info, &app.domain, NULL), 0);
    assert_int_equal(fi_av_open(app.domain, &av_attributes, &app.av, NULL), 0);
    assert_int_equal(fi_cq_open(app.domain, &cq_attributes, &app.cq, NULL), 0);
    assert_int_equal(fi_endpoint(app.domain, info, &app.ep, NULL), 0);
    assert_int_equal(fi_ep_bind(app.ep, &app.av->fid, 0), 0);
    assert_int_equal(fi_ep_bind(app.ep, &app.cq->fid, FI_TRANSMIT | FI_RECV), 0);
    assert_int_equal(fi_enable(app.ep), 0);
    CALL(library, fi_freeinfo)(hints);
    CALL(library, fi_freeinfo)(info);

    char address[64];
    size_t length = sizeof address;
    assert_int_equal(fi_getname(&app.ep->fid, address, &length), 0);
    assert_int_equal(fi_av_insert(app.av, address, 1, &app.self, 0, NULL), 1);
    return app;
}

static void assert_application_works(const struct application *app)
{
    char inbox[8] = "";
    struct fi_context2 context;
    struct fi_cq_entry entry = {0};
    assert_int_equal(fi_recv(app->ep, inbox, sizeof inbox, NULL, FI_ADDR_UNSPEC, &context), 0);
    for (bool sent = false; fi_cq_read(app->cq, &entry, 1) == -FI_EAGAIN; sleep_ms(1)) {
        sent = sent || fi_inject(app->ep, "hello", 6, app->self) == 0;
    }
    assert_ptr_equal(entry.op_context, &context);
    assert_string_equal(inbox, "hello");
}

static int count_libfabric(struct dl_phdr_info *object, size_t size, void *count)
{
    (void)size;
    if (strstr(object->dlpi_name, "/libfabric.so") != NULL) ++*(int *)count;
    return 0;
}

static void share_the_copy(struct rank *self, const char *name)
{
    unsetenv("OFISHIM_LIBRARY");
    const struct application app = start_application(name);
    assert_application_works(&app);

    char *theirs = realpath(app.path, NULL);
    char *ours = realpath(open_and_exchange(self, NULL).library_path, NULL);
    assert_string_equal(ours, theirs);
    free(theirs);
    free(ours);
    int copies = 0;
    dl_iterate_phdr(count_libfabric, &copies);
    assert_int_equal(copies, 1);
    assert_application_works(&app);

    assert_ok(ofishim_close(self->context));
    self->context = NULL;
    assert_application_works(&app);
    struct fid *const objects[] = {&app.ep->fid, &app.cq->fid, &app.av->fid, &app.domain->fid,
                                   &app.fabric->fid};
    for (size_t i = 0; i < COUNT_OF(objects); i++) assert_int_equal(fi_close(objects[i]), 0);
}

static void the_systems_copy_is_shared(struct rank *self)
{
    share_the_copy(self, "libfabric.so.1");
}

static void a_copy_outside_the_search_path_is_shared(struct rank *self)
{
    use_fake("tcp");
    share_the_copy(self, getenv("TEST_FAKE_LIBRARY"));
}

int main(void)
{
    static const struct rank_case cases[] = {CASE(the_systems_copy_is_shared),
                                             CASE(a_copy_outside_the_search_path_is_shared)};
    const struct suite suite = {2, ONE_HOST, CASES(cases), .no_context = true, .fresh = true};
    return run_suites(&suite, 1);
}
