/*
 * ARMCI's messages and collectives. Each collective also fences.
 *
 * An `op` is "+", "*", "min", "max", "absmin" or "absmax", and for integers also "&&", "||", "&"
 * or "|". SCOPE_NODE is the caller's domain, and SCOPE_MASTERS the first rank of each domain.
 */
#ifndef OFISHIM_ARMCI_MESSAGE_H
#define OFISHIM_ARMCI_MESSAGE_H

#include "armci.h"

ARMCI_BEGIN_DECLS

int armci_msg_me(void);
int armci_msg_nproc(void);
void armci_msg_abort(int code);
double armci_timer(void);
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

/* armci_msg_rcvany returns the sender. `received` may be null. */
void armci_msg_snd(int tag, void *buffer, int bytes, int to);
void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from);
int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received);

void armci_msg_barrier(void);
void parmci_msg_barrier(void);
void armci_msg_group_barrier(ARMCI_Group *group);
void parmci_msg_group_barrier(ARMCI_Group *group);

/* The root of armci_msg_group_bcast_scope is a rank of the world group. */
void armci_msg_bcast(void *buffer, int bytes, int root);
void armci_msg_brdcst(void *buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group);
void armci_msg_clus_brdcst(void *buffer, int bytes);
void armci_grp_clus_brdcst(void *buffer, int bytes, int master, int ranks, ARMCI_Group *group);

/* Reductions, in place, with the result on every rank. */
void armci_msg_reduce(void *values, int count, char *op, int type);
void armci_msg_reduce_scope(int scope, void *values, int count, char *op, int type);
void armci_msg_gop_scope(int scope, void *values, int count, char *op, int type);
void armci_msg_igop(int *values, int count, char *op);
void armci_msg_lgop(long *values, int count, char *op);
void armci_msg_llgop(long long *values, int count, char *op);
void armci_msg_fgop(float *values, int count, char *op);
void armci_msg_dgop(double *values, int count, char *op);
void armci_msg_clus_igop(int *values, int count, char *op);
void armci_msg_clus_lgop(long *values, int count, char *op);
void armci_msg_clus_llgop(long long *values, int count, char *op);
void armci_msg_clus_fgop(float *values, int count, char *op);
void armci_msg_clus_dgop(double *values, int count, char *op);
void armci_msg_group_gop_scope(int scope, void *values, int count, char *op, int type,
                               ARMCI_Group *group);
void armci_msg_group_igop(int *values, int count, char *op, ARMCI_Group *group);
void armci_msg_group_lgop(long *values, int count, char *op, ARMCI_Group *group);
void armci_msg_group_llgop(long long *values, int count, char *op, ARMCI_Group *group);
void armci_msg_group_fgop(float *values, int count, char *op, ARMCI_Group *group);
void armci_msg_group_dgop(double *values, int count, char *op, ARMCI_Group *group);

/* Gives all ranks the record of the contributor whose leading `type` is the "min" or "max". */
void armci_msg_sel(void *record, int bytes, char *op, int type, int contribute);
void armci_msg_sel_scope(int scope, void *record, int bytes, char *op, int type, int contribute);

/* Each rank fills its own entry, and receives the others. */
void armci_exchange_address(void **addresses, int count);
void armci_exchange_address_grp(void **addresses, int count, ARMCI_Group *group);

ARMCI_END_DECLS

#endif
