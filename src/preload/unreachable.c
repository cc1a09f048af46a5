#include "preload/unreachable.h"

#include "preload/recognise.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

bool gains_privilege(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    const mode_t setgid = S_ISGID | S_IXGRP;
    return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
           ((status.st_mode & setgid) == setgid && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool uses_other_armci(const struct elf_image *image)
{
    const struct bytes imports = image->dynamic.names;
    if (bytes_mention(imports, "libarmci") || bytes_mention(imports, "libcomex") ||
        bytes_mention(imports, "libga.so"))
        return true;
    if (!may_hold_armci(imports, true)) return false;
    const struct held_armci armci = recognise_armci(image);
    return armci.present && !armci.ours;
}

bool is_within_reach(const char *path, struct obstacle *obstacle)
{
    struct elf_image image;
    bool reached = true;
    if (elf_open(path, &image) == NULL) {
        if (image.interpreter.length == 0 && uses_other_armci(&image))
            reached =
                blocked(obstacle, relink_cure,
                        "it is linked statically as a whole, so nothing can be loaded into it");
        else if (gains_privilege(path) && uses_other_armci(&image))
            reached = blocked(obstacle, "run a copy without those bits or capabilities",
                              "the program is setuid or setgid, or has capabilities, so the loader "
                              "ignores LD_PRELOAD and LD_LIBRARY_PATH");
    }
    elf_close(&image);
    return reached;
}
