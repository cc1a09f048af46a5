/* What the fake libfabric exports beyond libfabric's own symbols. Find it with dlsym. */
#ifndef TEST_FAKE_H
#define TEST_FAKE_H

#ifdef __cplusplus
extern "C" {
#endif

/* One of this process's counters; README.md lists their names. */
long fake_fabric_count(const char *name);

/* What a variable held at the first fi_getinfo or at an fi_endpoint; empty if it was not set. */
const char *fake_fabric_variable(const char *name);

#ifdef __cplusplus
}
#endif
#endif
