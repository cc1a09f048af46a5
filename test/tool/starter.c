// starter WAY PROGRAM ARGUMENT: drops LD_PRELOAD, and then starts the program with that function.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int through_shell(const char *way)
{
    // NOLINTBEGIN(cert-env33-c)
    static const char command[] = "LD_PRELOAD= \"$PROGRAM\" '-c' \"$ARGUMENT\"";
    if (strcmp(way, "system") == 0) return WEXITSTATUS(system(command));
    FILE *output = popen(command, "r");
    // NOLINTEND(cert-env33-c)
    for (int letter = 0; (letter = fgetc(output)) != EOF;) (void)putchar(letter);
    return WEXITSTATUS(pclose(output));
}

int main(int argc, char **argv)
{
    if (argc != 4) return 2;
    const char *way = argv[1];
    char *program = argv[2];
    char *arguments[] = {program, "-c", argv[3], NULL};
    char *given[] = {"MARK=given", NULL};
    unsetenv("LD_PRELOAD");
    setenv("MARK", "inherited", 1);
    setenv("PROGRAM", program, 1);
    setenv("ARGUMENT", argv[3], 1);
    if (strcmp(way, "system") == 0 || strcmp(way, "popen") == 0) return through_shell(way);
    if (strcmp(way, "execl") == 0) execl(program, program, "-c", argv[3], NULL);
    if (strcmp(way, "execlp") == 0) execlp(basename(program), program, "-c", argv[3], NULL);
    if (strcmp(way, "execle") == 0) execle(program, program, "-c", argv[3], NULL, given);
    if (strcmp(way, "fexecve") == 0) fexecve(open(program, O_RDONLY), arguments, given);
    if (strcmp(way, "execveat") == 0) {
#if __GLIBC_PREREQ(2, 34)
        execveat(open("/", O_PATH), program + 1, arguments, given, 0);
#else
        execve(program, arguments, given);
#endif
    }
    perror(way);
    return 1;
}
