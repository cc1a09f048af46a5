/* ARMCI-MPI's extensions to ARMCI. */
#ifndef OFISHIM_ARMCIX_H
#define OFISHIM_ARMCIX_H

#include "armci.h"

typedef struct armcix_mutex_hdl_s *armcix_mutex_hdl_t;

ARMCI_BEGIN_DECLS

/* Collective over `parent`, like their namesakes in MPI. */
int ARMCIX_Group_split(ARMCI_Group *parent, int color, int key, ARMCI_Group *group);
int ARMCIX_Group_dup(ARMCI_Group *parent, ARMCI_Group *group);

/* Mutexes of a group. `proc` is a rank of the world group. Trylock returns 0 if it took the lock.
 */
armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group *group);
int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t mutexes);
void ARMCIX_Lock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc);
int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc);
void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t mutexes, int mutex, int proc);

void ARMCIX_Progress(void);

ARMCI_END_DECLS

#endif
