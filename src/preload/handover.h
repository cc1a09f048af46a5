// Gets ofishim and its settings past a launcher, to the ranks that it starts on other hosts.
#pragma once

// Called before main in every process, and does nothing unless that is a launcher. It may change
// the environment and `arguments`. `folder` is lib/ofishim, and `library` what LD_PRELOAD must
// hold.
void hand_over(char **arguments, const char *folder, const char *library);

// Open MPI passes on every variable whose name begins thus, and starts each rank through
// `ofishim run`, which takes the prefix off again.
#define HANDED_PREFIX "OMPI_"
#define HANDED_DROP_IN HANDED_PREFIX "ofishim_dropin"
void take_handed_settings(void);
