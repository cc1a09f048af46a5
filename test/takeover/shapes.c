// An ARMCI whose functions have every awkward shape, and a program that calls them. Each returns 0
// unless it was redirected to stand_in.c.
#include <stdio.h>
#include <string.h>

// clang-format off
#define FUNCTION(name, code) \
    ".globl " #name "\n.type " #name ", %function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"
#define ALIAS(binding, name, target) "." #binding " " #name "\n.set " #name ", " #target "\n"
#ifdef __x86_64__
#define RETURN_0 "xor %eax, %eax\nret"
#define RETURN_7 "mov $7, %eax\nret"
#define LANDING_PAD "endbr64\n"
#define SIGNED(code) LANDING_PAD code
#define FAR_AWAY ".skip 200, 0xf4\n"
#else
#define RETURN_0 "mov w0, wzr\nret"
#define RETURN_7 "mov w0, 7\nret"
#define LANDING_PAD "hint 34\n"                   // bti c
#define SIGNED(code) "hint 25\nhint 29\n" code // paciasp, autiasp
#define FAR_AWAY ".skip 200\n"
#endif
#define LONG ".rept 24\nnop\n.endr\n"

__asm__(".text\n.p2align 4\n"
        FUNCTION(armci_of_the_application, RETURN_7)
        FUNCTION(PARMCI_Init, LONG RETURN_0) ALIAS(weak, ARMCI_Init, PARMCI_Init)
        FUNCTION(PARMCI_Wait, RETURN_0)
        FUNCTION(after_wait, RETURN_7)
        FUNCTION(PARMCI_WaitAll, RETURN_0)
        FUNCTION(PARMCI_WaitProc, RETURN_0)
        FUNCTION(ARMCI_Cleanup, "ret")
        FUNCTION(after_cleanup, RETURN_7)
        FUNCTION(PARMCI_Malloc, LONG RETURN_0)
        FUNCTION(ARMCI_Novelty, LONG RETURN_0)
        FUNCTION(armci_tcgmsg_nodeid, RETURN_7)
        FUNCTION(PARMCI_Get, LANDING_PAD LONG RETURN_0)
        FUNCTION(PARMCI_Put, SIGNED(LONG RETURN_0))
        FAR_AWAY ".p2align 4\n"
        FUNCTION(PARMCI_Test, RETURN_0) ".p2align 4\n"
#ifdef NO_ROOM
        FUNCTION(PARMCI_Fence, "ret")
#endif
        FUNCTION(after_test, RETURN_7)
        FAR_AWAY
        FUNCTION(PARMCI_PutS, LONG RETURN_0)
#ifdef FOLDED
        ALIAS(globl, unrelated, PARMCI_PutS)
#endif
        FUNCTION(comex_malloc, LONG RETURN_0));
// clang-format on

int armci_of_the_application(void), ARMCI_Init(void), PARMCI_Wait(void), after_wait(void);
int PARMCI_WaitAll(void), PARMCI_WaitProc(void), after_cleanup(void), ARMCI_Novelty(void);
int armci_tcgmsg_nodeid(void), PARMCI_Get(void), PARMCI_Put(void), PARMCI_Test(void);
int after_test(void), PARMCI_PutS(int, int, int, int, int, int, int, int, int), PMPI_Init(void);
void ARMCI_Cleanup(void);

long ARMCI_COMM_WORLD;

// A profiler's wrapper.
__attribute__((noinline)) int ARMCI_Put(void)
{
    return PARMCI_Put() + 100;
}

static int writable_code_pages(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (maps == NULL) return -1;
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps) != NULL;)
        count += strstr(line, " rwx") != NULL;
    (void)fclose(maps);
    return count;
}

int run(int calls_novelty)
{
    int (*volatile get)(void) = PARMCI_Get;
    unsigned pad = 0;
    memcpy(&pad, (const void *)get, sizeof pad);
    const int init = ARMCI_Init();
    printf("alias %d, world %ld\n", init, ARMCI_COMM_WORLD);
    ARMCI_Cleanup();
    printf("short %d %d %d, padded %d\n", PARMCI_Wait(), PARMCI_WaitAll(), PARMCI_WaitProc(),
           PARMCI_Test());
    printf("neighbours %d %d %d\n", after_wait(), after_cleanup(), after_test());
    printf("kept %d %d\n", armci_of_the_application(), armci_tcgmsg_nodeid());
    printf("indirect %d, pad %x\n", get(), pad);
    printf("profiled %d\n", ARMCI_Put());
    printf("arguments %d\n", PARMCI_PutS(1, 2, 3, 4, 5, 6, 7, 8, 9));
    printf("writable code %d\n", writable_code_pages());
    (void)fflush(stdout);
    return calls_novelty ? ARMCI_Novelty() : PMPI_Init();
}

int main(int argc, char **argv)
{
    (void)argv;
    return run(argc > 1);
}
