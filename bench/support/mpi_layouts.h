/* Derived datatypes for transfers. */
#pragma once

#include "mpi_row.h"

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

enum { COLUMN_COUNT = 512, COLUMN_STRIDE = 16 };

static inline MPI_Datatype make_column(void)
{
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(COLUMN_COUNT, 1, COLUMN_STRIDE, MPI_DOUBLE, &column);
    return committed(column);
}

static inline int place_in_column(int element)
{
    return element * COLUMN_STRIDE;
}

static const Layout column = {make_column, place_in_column, 1};

/* A vector of vectors: planes of short rows. */
enum { PLANES = 16, PLANE_ROWS = 16, ROW_WORDS = 4, ROW_STRIDE = 8, PLANE_STRIDE = 160 };
enum { PLANE_WORDS = PLANE_ROWS * ROW_WORDS, PLANES_COUNT = PLANES * PLANE_WORDS };

static inline MPI_Datatype make_planes(void)
{
    MPI_Datatype plane = MPI_DATATYPE_NULL;
    MPI_Datatype all = MPI_DATATYPE_NULL;
    MPI_Type_vector(PLANE_ROWS, ROW_WORDS, ROW_STRIDE, MPI_DOUBLE, &plane);
    MPI_Type_create_hvector(PLANES, 1, (MPI_Aint)PLANE_STRIDE * WORD, plane, &all);
    MPI_Type_free(&plane);
    return committed(all);
}

static inline int place_in_planes(int element)
{
    return element / PLANE_WORDS * PLANE_STRIDE + element % PLANE_WORDS / ROW_WORDS * ROW_STRIDE +
           element % ROW_WORDS;
}

static const Layout planes = {make_planes, place_in_planes, 1};

/* A subarray: a cube inside one of twice the edge. */
enum { EDGE = 16, OUTER_EDGE = 2 * EDGE, CUBE_COUNT = EDGE * EDGE * EDGE };

static inline MPI_Datatype make_cube(void)
{
    const int outer[] = {OUTER_EDGE, OUTER_EDGE, OUTER_EDGE};
    const int inner[] = {EDGE, EDGE, EDGE};
    const int corner[] = {1, 1, 1};
    MPI_Datatype cube = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(3, outer, inner, corner, MPI_ORDER_C, MPI_DOUBLE, &cube);
    return committed(cube);
}

static inline int place_in_cube(int element)
{
    const int plane = element / (EDGE * EDGE) + 1;
    const int row = element / EDGE % EDGE + 1;
    return (plane * OUTER_EDGE + row) * OUTER_EDGE + element % EDGE + 1;
}

static const Layout cube = {make_cube, place_in_cube, 1};

/* Unevenly spaced structs, of which the first, second and fourth word are moved. */
enum { RECORDS = 256, FIELDS = 3, RECORD_WORDS = 4, RECORDS_COUNT = RECORDS * FIELDS };

static inline int slot_of_record(int record)
{
    return 3 * record + record * record % 7 % 3;
}

static inline int word_of_field(int element)
{
    return element % FIELDS == 2 ? 3 : element % FIELDS;
}

static inline MPI_Datatype make_record(void)
{
    const int lengths[] = {2, 1};
    const MPI_Aint offsets[] = {0, (MPI_Aint)3 * WORD};
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    MPI_Datatype record = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, lengths, offsets, types, &record);
    return record;
}

static inline MPI_Datatype make_records(void)
{
    int slots[RECORDS];
    for (int i = 0; i < RECORDS; i++) slots[i] = slot_of_record(i);
    MPI_Datatype record = make_record();
    MPI_Datatype all = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(RECORDS, 1, slots, record, &all);
    MPI_Type_free(&record);
    return committed(all);
}

static inline int place_in_records(int element)
{
    return slot_of_record(element / FIELDS) * RECORD_WORDS + word_of_field(element);
}

static const Layout records = {make_records, place_in_records, 1};

/* An array of the same structs, with a wider gap. */
enum { STRUCTS = 16384, STRUCT_WORDS = 6, STRUCTS_COUNT = STRUCTS * FIELDS };

static inline MPI_Datatype make_struct(void)
{
    MPI_Datatype record = make_record();
    MPI_Datatype padded = MPI_DATATYPE_NULL;
    MPI_Type_create_resized(record, 0, (MPI_Aint)STRUCT_WORDS * WORD, &padded);
    MPI_Type_free(&record);
    return committed(padded);
}

static inline int place_in_structs(int element)
{
    return element / FIELDS * STRUCT_WORDS + word_of_field(element);
}

static const Layout structs = {make_struct, place_in_structs, STRUCTS};

/* Unevenly spaced blocks, as of the particles that leave a cell. */
enum { PARTICLES = 4096, PARTICLE_WORDS = 8, PARTICLES_COUNT = PARTICLES * PARTICLE_WORDS };

static inline int place_in_particles(int element)
{
    return slot_of_record(element / PARTICLE_WORDS) * PARTICLE_WORDS + element % PARTICLE_WORDS;
}

static inline MPI_Datatype make_particles(void)
{
    int places[PARTICLES];
    for (int i = 0; i < PARTICLES; i++) places[i] = place_in_particles(i * PARTICLE_WORDS);
    MPI_Datatype all = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(PARTICLES, PARTICLE_WORDS, places, MPI_DOUBLE, &all);
    return committed(all);
}

static const Layout particles = {make_particles, place_in_particles, 1};
