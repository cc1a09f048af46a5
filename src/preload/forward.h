// Gets ofishim and its settings past a launcher, to the ranks that it starts on other hosts.
#pragma once

// Called before main in every process, and does nothing unless that is a launcher. It may change
// the environment and `arguments`. `folder` is lib/ofishim, and `library` what LD_PRELOAD must
// hold.
void forward_to_ranks(char **arguments, const char *folder, const char *library);

// Open MPI passes on every variable whose name begins thus, and starts each rank through
// `ofishim run`, which takes the prefix off again.
#define FORWARDED_PREFIX "OMPI_"
#define FORWARDED_DROP_IN FORWARDED_PREFIX "ofishim_dropin"
void accept_forwarded_settings(void);
