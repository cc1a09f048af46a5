// A program as a user would build it: it moves a word, and says which libfabric it used.
#include <ofishim/ofishim.h>

#include <stdio.h>
#include <string.h>

static int maps_libfabric(void)
{
    int found = 0;
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    if (maps == NULL) return -1;
    while (fgets(line, sizeof line, maps) != NULL) found |= strstr(line, "libfabric.so") != NULL;
    fclose(maps);
    return found;
}

int main(void)
{
    const ofishim_options options = {
        .struct_size = sizeof options, .interface = "lo", .shared_memory = OFISHIM_SWITCH_OFF};
    ofishim_info info = {.struct_size = sizeof info};
    ofishim_context *context = NULL;
    ofishim_window *window = NULL;
    const int sent = 42;
    int fetched = 0;
    if (ofishim_open(&options, &context) || ofishim_get_info(context, &info) ||
        ofishim_window_allocate(context, NULL, sizeof sent, NULL, &window) ||
        ofishim_put(window, 0, 0, &sent, sizeof sent, NULL) ||
        ofishim_get(window, 0, 0, &fetched, sizeof fetched, NULL)) {
        fprintf(stderr, "%s\n", ofishim_last_error());
        return 1;
    }
    printf("got %d by %s; shared libfabric: %d\n", fetched, info.library_path, maps_libfabric());
    return ofishim_close(context) != OFISHIM_OK;
}
