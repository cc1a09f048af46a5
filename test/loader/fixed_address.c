// Built without PIE, this has a stub of its own that stands for free() in the whole process.
#include <ofishim/context.h>

#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    void (*volatile release)(void *) = free;
    release(NULL);
    ofishim_context *context = NULL;
    if (ofishim_open(NULL, &context) == OFISHIM_OK) return ofishim_close(context) != OFISHIM_OK;
    puts(ofishim_last_error());
    return 1;
}
