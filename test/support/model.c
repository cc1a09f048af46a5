// Each rank owns a slice of every rank's part of two windows, one allocated and one over its own
// memory. A slice has a zone for each type, in which every element stays a valid number, and
// ends in the word that puts signal.
#include "model.h"

#include "gpu.h"
#include "model_layout.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// Where local buffers may lie. Without devices they all lie in the first.
enum { HOST, OWN_DEVICE, OTHER_DEVICE, MANAGED, PLACES };
enum { WINDOWS = 2, IN_FLIGHT = 8, MOST_SKEW = 16, OPERATIONS_BETWEEN_AUDITS = 50000 };
// The first three have shapes, the next four layouts, and the rest one element.
enum verb {
    PUT,
    GET,
    ACCUMULATE,
    PUT_LAYOUT,
    GET_LAYOUT,
    ACCUMULATE_OP,
    GET_ACCUMULATE,
    FETCH_OP,
    COMPARE_SWAP_TYPED,
    FETCH_ADD,
    SWAP,
    COMPARE_SWAP
};
enum { SIGNAL_AT = TYPE_COUNT * ZONE_BYTES };
static const size_t slice_bytes = (size_t)SIGNAL_AT + 64;

struct operation {
    bool pending;
    long number;
    enum verb verb;
    enum form form;
    ofishim_type type;
    ofishim_op op;
    int window;
    int rank;
    size_t start; // In the slice.
    size_t remote_span;
    size_t local_span;
    ofishim_ticket ticket;
    unsigned char *local;               // In its room, at any alignment.
    unsigned char expected[ZONE_BYTES]; // What `local` must hold at the end.
};

// A long get, to be made again.
struct earlier_get {
    bool exists;
    ofishim_type type;
    int window;
    int rank;
    size_t start;
    struct shape shape;
};

struct buffers {
    unsigned char rooms[IN_FLIGHT][ZONE_BYTES + MOST_SKEW];
    unsigned char values[TYPE_COUNT][2 * ZONE_BYTES];
};

struct model {
    struct rank *self;
    uint64_t seed;
    uint64_t random;
    ofishim_window *windows[WINDOWS];
    unsigned char *slices; // What this rank's slices must hold, by window and rank.
    bool devices;
    struct buffers host;
    struct buffers *buffers[PLACES]; // Each has the same values.
    struct operation operations[IN_FLIGHT];
    struct shape shape;
    struct earlier_get earlier_gets[4];
    struct layout remote, local, operands; // The last is for a get-accumulate.
    size_t layout_bytes;
    unsigned char packed[2][ZONE_BYTES];
    bool native_atomics;
    void *local_places[MOST_ROWS];
    uint64_t remote_places[MOST_ROWS];
};

struct target {
    ofishim_window *window;
    int rank;
    uint64_t offset;
};

static size_t draw(struct model *model, size_t limit)
{
    return draw_below(&model->random, limit);
}

static unsigned char *slice_of(const struct model *model, int window, int rank)
{
    return model->slices + (size_t)(window * model->self->size + rank) * slice_bytes;
}

static const unsigned char *draw_values(struct model *model, ofishim_type type)
{
    return model->host.values[type] + draw(model, ZONE_BYTES / LARGEST_ELEMENT) * LARGEST_ELEMENT;
}

static struct buffers *draw_buffers(struct model *model)
{
    return model->buffers[model->devices ? draw(model, PLACES) : HOST];
}

// The same values, in any of the places.
static const unsigned char *anywhere(struct model *model, const unsigned char *values)
{
    return (unsigned char *)draw_buffers(model) + (values - (unsigned char *)&model->host);
}

static void copy(const struct model *model, void *to, const void *from, size_t length)
{
    model->devices ? gpu_copy(to, from, length) : (void)memcpy(to, from, length);
}

static void check_result(struct model *model, struct operation *operation)
{
    operation->pending = false;
    size_t at = 0;
    unsigned char *found = model->packed[0];
    copy(model, found, operation->local, operation->local_span);
    if (memcmp(found, operation->expected, operation->local_span) != 0) {
        while (found[at] == operation->expected[at]) at++;
        fail_msg("TEST_SEED=%lu, operation %ld (verb %d, form %d, type %d, op %d, window %d, rank "
                 "%d, at "
                 "%zu+%zu): local byte %zu of %zu is wrong",
                 model->seed, operation->number, operation->verb, operation->form, operation->type,
                 operation->op, operation->window, operation->rank, operation->start,
                 operation->remote_span, at, operation->local_span);
    }
    memset(found, 0xee, operation->local_span);
    copy(model, operation->local, found, operation->local_span); // The buffer is ours again.
}

// Completes the operation by any of the calls that promise to.
static void count_call(void *calls, ofishim_status status, const ofishim_envelope *envelope)
{
    assert_true(status == OFISHIM_OK && envelope->peer == OFISHIM_ANY_PEER);
    ++*(atomic_int *)calls;
}

static int was_called(void *calls)
{
    return *(atomic_int *)calls;
}

static void complete(struct model *model, struct operation *operation)
{
    if (!operation->pending) return;
    ofishim_context *context = model->self->context;
    ofishim_window *window =
        draw(model, 3) == 0 ? ofishim_address_space(context) : model->windows[operation->window];
    const int rank = draw(model, 3) == 0 ? OFISHIM_ALL_RANKS : operation->rank;
    switch (draw(model, 16)) {
    case 0: assert_ok(ofishim_wait_all(context)); break;
    case 1: assert_ok(ofishim_flush_peer(context, operation->rank)); break;
    case 2: assert_ok(ofishim_flush_window(model->windows[operation->window])); break;
    case 3: assert_ok(ofishim_flush_all(context)); break;
    case 4: assert_ok(ofishim_flush_rank(window, rank)); break;
    case 5: assert_ok(ofishim_flush_local(window, rank)); break;
    case 7: {
        ofishim_request *request = NULL;
        assert_ok(ofishim_request_from_ticket(context, operation->ticket, NULL, NULL, &request));
        assert_ok(ofishim_request_wait(request, NULL));
        break;
    }
    case 8: {
        atomic_int calls = 0;
        assert_ok(
            ofishim_request_from_ticket(context, operation->ticket, count_call, &calls, NULL));
        assert_ok(ofishim_progress_until(context, was_called, &calls));
        break;
    }
    case 6:
        if (ofishim_test(context, operation->ticket) == OFISHIM_OK) break;
        __attribute__((fallthrough));
    default: assert_ok(ofishim_wait(context, operation->ticket));
    }
    check_result(model, operation);
}

// Operations in flight have no order, so none may touch the bytes of another without a fence.
static void clear_the_way(struct model *model, const struct operation *next)
{
    for (size_t i = 0; i < IN_FLIGHT; i++) {
        struct operation *other = &model->operations[i];
        if (other->window == next->window && other->rank == next->rank &&
            other->start < next->start + next->remote_span &&
            next->start < other->start + other->remote_span) {
            if (draw(model, 2) == 0) {
                complete(model, other);
            } else {
                assert_ok(ofishim_fence(model->windows[other->window], other->rank));
            }
        }
    }
}

static ofishim_status start_vector(struct model *model, const struct operation *operation,
                                   struct target to, const void *scale, ofishim_ticket *ticket)
{
    struct shape *shape = &model->shape;
    for (size_t i = 0; i < shape->row_count; i++) {
        model->local_places[i] = operation->local + shape->rows[i].local;
        model->remote_places[i] = to.offset + shape->rows[i].remote;
    }
    for (size_t list = 0, first = 0; list < shape->list_count;
         first += shape->lists[list++].count) {
        shape->lists[list].local = &model->local_places[first];
        shape->lists[list].remote = &model->remote_places[first];
    }
    const size_t count = shape->list_count;
    switch (operation->verb) {
    case PUT: return ofishim_put_vector(to.window, to.rank, shape->lists, count, ticket);
    case GET: return ofishim_get_vector(to.window, to.rank, shape->lists, count, ticket);
    default:
        return ofishim_accumulate_vector(to.window, to.rank, shape->lists, count, operation->type,
                                         scale, ticket);
    }
}

static ofishim_status start_rows(const struct shape *shape, const struct operation *operation,
                                 struct target to, const void *scale, ofishim_ticket *ticket)
{
    unsigned char *local = operation->local;
    const bool flat = shape->form == CONTIGUOUS;
    const size_t width = shape->width;
    switch (operation->verb) {
    case PUT:
        return flat ? ofishim_put(to.window, to.rank, to.offset, local, width, ticket)
                    : ofishim_put_strided(to.window, to.rank, to.offset, local, width,
                                          shape->levels, shape->level_count, ticket);
    case GET:
        return flat ? ofishim_get(to.window, to.rank, to.offset, local, width, ticket)
                    : ofishim_get_strided(to.window, to.rank, to.offset, local, width,
                                          shape->levels, shape->level_count, ticket);
    default:
        return flat ? ofishim_accumulate(to.window, to.rank, to.offset, local, width,
                                         operation->type, scale, ticket)
                    : ofishim_accumulate_strided(to.window, to.rank, to.offset, local, width,
                                                 shape->levels, shape->level_count, operation->type,
                                                 scale, ticket);
    }
}

static void transfer(struct model *model, struct operation *operation, struct target to,
                     ofishim_ticket *ticket)
{
    const struct shape *shape = &model->shape;
    unsigned char *remote = slice_of(model, operation->window, operation->rank) + operation->start;
    const void *scale = draw(model, 3) == 0 ? NULL : draw_values(model, operation->type);
    for (size_t i = 0; i < shape->row_count; i++) {
        const struct row row = shape->rows[i];
        unsigned char *local = operation->expected + row.local;
        if (operation->verb == PUT) memcpy(remote + row.remote, local, row.length);
        if (operation->verb == GET) memcpy(local, remote + row.remote, row.length);
        if (operation->verb == ACCUMULATE) {
            add_elements(remote + row.remote, local, row.length, operation->type, scale);
        }
    }
    if (operation->verb == PUT && shape->form == CONTIGUOUS && draw(model, 4) == 0) {
        const uint64_t value = next_random(&model->random);
        combine_elements(remote - operation->start + SIGNAL_AT, &value, sizeof value,
                         OFISHIM_UINT64, OFISHIM_OP_SUM);
        assert_ok(ofishim_put_signal(to.window, to.rank, to.offset, operation->local, shape->width,
                                     to.offset - operation->start + SIGNAL_AT, value,
                                     OFISHIM_OP_SUM, ticket));
        return;
    }
    assert_ok(shape->form == VECTOR ? start_vector(model, operation, to, scale, ticket)
                                    : start_rows(shape, operation, to, scale, ticket));
}

static ofishim_status start_layout(const struct model *model, const struct operation *operation,
                                   struct target to, const unsigned char *operands,
                                   ofishim_ticket *ticket)
{
    const bool flat = operation->form == CONTIGUOUS;
    const uint64_t offset = to.offset + model->remote.base;
    unsigned char *local = operation->local + model->local.base;
    const ofishim_layout *far = &model->remote.whole;
    const ofishim_layout *near = &model->local.whole;
    const size_t bytes = model->layout_bytes;
    const ofishim_type type = operation->type;
    const ofishim_op op = operation->op;
    switch (operation->verb) {
    case PUT_LAYOUT:
        return ofishim_put_layout(to.window, to.rank, offset, far, local, near, ticket);
    case GET_LAYOUT:
        return ofishim_get_layout(to.window, to.rank, offset, far, local, near, ticket);
    case ACCUMULATE_OP:
        return flat ? ofishim_accumulate_op(to.window, to.rank, offset, local, bytes, type, op,
                                            ticket)
                    : ofishim_accumulate_layout(to.window, to.rank, offset, far, local, near, type,
                                                op, ticket);
    default:
        operands = op == OFISHIM_OP_NONE ? NULL : operands + model->operands.base;
        return flat ? ofishim_get_accumulate(to.window, to.rank, offset, operands, local, bytes,
                                             type, op, ticket)
                    : ofishim_get_accumulate_layout(to.window, to.rank, offset, far, operands,
                                                    &model->operands.whole, local, near, type, op,
                                                    ticket);
    }
}

static void transfer_layout(struct model *model, struct operation *operation, struct target to,
                            ofishim_ticket *ticket)
{
    unsigned char *remote = slice_of(model, operation->window, operation->rank) + operation->start;
    const unsigned char *operands = draw_values(model, operation->type);
    pack(&model->remote, remote, model->packed[0]);
    if (operation->verb == GET_LAYOUT || operation->verb == GET_ACCUMULATE) {
        unpack(&model->local, model->packed[0], operation->expected);
        pack(&model->operands, operands, model->packed[1]);
    } else {
        pack(&model->local, operation->expected, model->packed[1]);
    }
    combine_elements(model->packed[0], model->packed[1], model->layout_bytes, operation->type,
                     operation->op);
    unpack(&model->remote, model->packed[0], remote);
    assert_ok(start_layout(model, operation, to, anywhere(model, operands), ticket));
}

static void update_element(struct model *model, struct operation *operation, struct target to,
                           ofishim_ticket *ticket)
{
    const ofishim_type type = operation->type;
    unsigned char *element = slice_of(model, operation->window, operation->rank) + operation->start;
    const unsigned char *operand = draw_values(model, type);
    memcpy(operation->expected, element, size_of(type));
    if (operation->verb == FETCH_OP) {
        combine_elements(element, operand, size_of(type), type, operation->op);
        assert_ok(ofishim_fetch_op(to.window, to.rank, to.offset, anywhere(model, operand),
                                   operation->local, type, operation->op, ticket));
        return;
    }
    unsigned char guess[LARGEST_ELEMENT];
    memcpy(guess, element, size_of(type));
    guess[draw(model, size_of(type))] ^= (unsigned char)draw(model, 2);
    if (memcmp(guess, element, size_of(type)) == 0) memcpy(element, operand, size_of(type));
    assert_ok(ofishim_compare_swap_typed(to.window, to.rank, to.offset, guess,
                                         anywhere(model, operand), operation->local, type, ticket));
}

static int64_t load_integer(const unsigned char *place, ofishim_type type)
{
    int32_t narrow = 0;
    int64_t wide = 0;
    memcpy(type == OFISHIM_INT32 ? (void *)&narrow : (void *)&wide, place, size_of(type));
    return type == OFISHIM_INT32 ? narrow : wide;
}

static void update_word(struct model *model, struct operation *operation, struct target to,
                        ofishim_ticket *ticket)
{
    const ofishim_type type = operation->type;
    unsigned char *word = slice_of(model, operation->window, operation->rank) + operation->start;
    const unsigned char *value = draw_values(model, type);
    const int64_t operand = load_integer(value, type);
    const int64_t before = load_integer(word, type);
    memcpy(operation->expected, word, size_of(type));
    void *previous = operation->local;
    if (operation->verb == FETCH_ADD) {
        add_elements(word, value, size_of(type), type, NULL);
        assert_ok(
            ofishim_fetch_add(to.window, to.rank, to.offset, type, operand, previous, ticket));
    } else if (operation->verb == SWAP) {
        memcpy(word, value, size_of(type));
        assert_ok(ofishim_swap(to.window, to.rank, to.offset, type, operand, previous, ticket));
    } else {
        const int64_t guess = before ^ (int64_t)draw(model, 2);
        if (guess == before) memcpy(word, value, size_of(type));
        assert_ok(ofishim_compare_swap(to.window, to.rank, to.offset, type, guess, operand,
                                       previous, ticket));
    }
}

static ofishim_op draw_op(struct model *model, const struct operation *operation)
{
    if (operation->verb == PUT_LAYOUT) return OFISHIM_OP_REPLACE;
    if (operation->verb == GET_LAYOUT) return OFISHIM_OP_NONE;
    const bool lacks_product = model->native_atomics && is_complex(operation->type);
    for (;;) {
        const ofishim_op op = (ofishim_op)draw(model, OP_COUNT);
        if (op == OFISHIM_OP_PRODUCT && lacks_product) continue;
        if (ofishim_op_applies(op, operation->type)) return op;
    }
}

static void draw_layouts(struct model *model, struct operation *operation, size_t unit)
{
    const bool flat = operation->verb >= ACCUMULATE_OP && draw(model, 2) == 0;
    size_t repeats = 1;
    model->layout_bytes = draw_layout_bytes(&model->random, unit, &repeats);
    struct layout *sides[] = {&model->remote, &model->local, &model->operands};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        draw_layout(&model->random, unit, model->layout_bytes, repeats, flat || draw(model, 4) == 0,
                    sides[i]);
    }
    operation->form = flat ? CONTIGUOUS : LAYOUT;
    operation->local_span = model->local.span;
    operation->remote_span = model->remote.span;
}

static void draw_operation(struct model *model, struct operation *operation)
{
    // A complex number takes all but the last four, and only signed words the last three.
    static const enum verb verbs[] = {PUT,           PUT,
                                      PUT,           GET,
                                      GET,           GET,
                                      ACCUMULATE,    ACCUMULATE,
                                      PUT_LAYOUT,    GET_LAYOUT,
                                      ACCUMULATE_OP, GET_ACCUMULATE,
                                      FETCH_OP,      COMPARE_SWAP_TYPED,
                                      FETCH_ADD,     SWAP,
                                      COMPARE_SWAP};
    const struct operation *last =
        &model->operations[(operation->number + IN_FLIGHT - 1) % IN_FLIGHT];
    // Order goes wrong between operations on the same bytes, so stay in one place half the time.
    const bool stay = draw(model, 2) == 0;
    operation->window = stay ? last->window : (int)draw(model, WINDOWS);
    operation->rank = stay ? last->rank : (int)draw(model, (size_t)model->self->size);
    operation->type = stay ? last->type : (ofishim_type)draw(model, TYPE_COUNT);
    const size_t unfit = is_complex(operation->type) ? 4 : operation->type > OFISHIM_INT64 ? 3 : 0;
    const enum verb verb = operation->verb = verbs[draw(model, COUNT_OF(verbs) - unfit)];
    operation->op = draw_op(model, operation);

    const bool bytewise = verb == GET || verb == GET_LAYOUT ||
                          ((verb == PUT || verb == PUT_LAYOUT) && is_integer(operation->type));
    const size_t unit = bytewise ? 1 : size_of(operation->type);
    operation->local_span = operation->remote_span = unit;
    operation->local = draw_buffers(model)->rooms[operation->number % IN_FLIGHT];
    if (operation->verb <= ACCUMULATE) {
        draw_shape(&model->random, unit, &model->shape);
        operation->form = model->shape.form;
        operation->local_span = model->shape.local_span;
        operation->remote_span = model->shape.remote_span;
    } else if (verb <= GET_ACCUMULATE) {
        draw_layouts(model, operation, unit);
    }
    if (verb <= GET_ACCUMULATE && draw(model, 4) == 0) operation->local += draw(model, MOST_SKEW);
    const size_t latest = ZONE_BYTES - operation->remote_span;
    const size_t place = stay ? last->start % ZONE_BYTES : draw(model, latest + 1);
    operation->start =
        (size_t)operation->type * ZONE_BYTES + (place < latest ? place : latest) / unit * unit;
}

// Gets that repeat take another path, which may use a copy of what they fetched before.
static void remember_or_repeat(struct model *model, struct operation *operation)
{
    struct earlier_get *earlier = &model->earlier_gets[draw(model, COUNT_OF(model->earlier_gets))];
    if (operation->verb != GET) return;
    if (operation->remote_span >= KIB && operation->form != VECTOR) {
        *earlier = (struct earlier_get){
            true,        operation->type, operation->window, operation->rank, operation->start,
            model->shape};
    } else if (earlier->exists && draw(model, 3) == 0) {
        model->shape = earlier->shape;
        operation->type = earlier->type;
        operation->window = earlier->window;
        operation->rank = earlier->rank;
        operation->start = earlier->start;
        operation->form = model->shape.form;
        operation->local_span = model->shape.local_span;
        operation->remote_span = model->shape.remote_span;
    }
}

static void step(struct model *model, long number)
{
    struct operation *operation = &model->operations[number % IN_FLIGHT];
    complete(model, operation);
    operation->number = number;
    draw_operation(model, operation);
    remember_or_repeat(model, operation);
    clear_the_way(model, operation);
    memcpy(operation->expected, draw_values(model, operation->type), operation->local_span);
    copy(model, operation->local, operation->expected, operation->local_span);

    struct target to = {model->windows[operation->window], operation->rank,
                        (size_t)model->self->rank * slice_bytes + operation->start};
    if (draw(model, 3) == 0) {
        to.offset += part_of(to.window, to.rank).address;
        to.window = ofishim_address_space(model->self->context);
    }
    operation->pending = draw(model, 2) == 0;
    ofishim_ticket *ticket = operation->pending ? &operation->ticket : NULL;
    if (operation->verb <= ACCUMULATE) {
        transfer(model, operation, to, ticket);
    } else if (operation->verb <= GET_ACCUMULATE) {
        transfer_layout(model, operation, to, ticket);
    } else if (operation->verb <= COMPARE_SWAP_TYPED) {
        update_element(model, operation, to, ticket);
    } else {
        update_word(model, operation, to, ticket);
    }
    if (!operation->pending) check_result(model, operation);
}

static uint64_t hash_slice(const unsigned char *slice)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < slice_bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, slice + at, sizeof word);
        hash = ((hash << 29 | hash >> 35) ^ word) * 0x9e3779b97f4a7c15U;
    }
    return hash;
}

// Owners compare their own memory, by plain loads or copies, with the writers' models.
static void audit(struct model *model)
{
    struct rank *self = model->self;
    uint64_t(*hashes)[JOB_MAX_RANKS][JOB_MAX_RANKS] = self->shared;
    unsigned char *slice = map_memory(slice_bytes);
    for (size_t i = 0; i < IN_FLIGHT; i++) complete(model, &model->operations[i]);
    for (int window = 0; window < WINDOWS; window++) {
        for (int owner = 0; owner < self->size; owner++) {
            hashes[window][owner][self->rank] = hash_slice(slice_of(model, window, owner));
        }
        assert_ok(ofishim_window_barrier(model->windows[window]));
        const unsigned char *base = ofishim_window_base(model->windows[window]);
        for (int writer = 0; writer < self->size; writer++) {
            copy(model, slice, base + (size_t)writer * slice_bytes, slice_bytes);
            const uint64_t hash = hash_slice(slice);
            if (hash == hashes[window][self->rank][writer]) continue;
            fail_msg("TEST_SEED=%lu: rank %d's slice of window %d is wrong", model->seed, writer,
                     window);
        }
        assert_ok(ofishim_window_barrier(model->windows[window]));
    }
    munmap(slice, slice_bytes);
}

static void run(struct rank *self, long operations, bool devices)
{
    struct model *model = (struct model *)map_memory(sizeof *model);
    const char *seed = getenv("TEST_SEED");
    const size_t part_bytes = (size_t)self->size * slice_bytes;
    model->self = self;
    model->native_atomics = info_of(self->context).atomics == OFISHIM_SUPPORT_NATIVE;
    model->seed = seed != NULL ? strtoul(seed, NULL, 10) : 1;
    model->random = model->seed << 16 | (uint64_t)self->placement << 8 | (uint64_t)self->rank;
    model->slices = map_memory(WINDOWS * part_bytes);
    for (int type = 0; type < TYPE_COUNT; type++) {
        fill_elements(model->host.values[type], sizeof model->host.values[type], (ofishim_type)type,
                      next_random(&model->random));
    }
    model->devices = devices;
    model->buffers[HOST] = &model->host;
    for (int place = OWN_DEVICE; devices && place < PLACES; place++) {
        const size_t size = sizeof model->host;
        void *memory = place == MANAGED ? gpu_allocate_managed(size)
                                        : gpu_allocate(self->rank + place - OWN_DEVICE, size);
        gpu_copy(model->buffers[place] = memory, &model->host, size);
    }
    // One rank's part of each window stays in host memory, as all must with native atomics.
    const bool exposes = devices && !model->native_atomics;
    const bool owns_on_device = exposes && self->rank != 1;
    const ofishim_memory_options allocated = {
        sizeof allocated, exposes && self->rank != 2 ? OFISHIM_MEMORY_DEVICE : OFISHIM_MEMORY_HOST,
        exposes ? self->rank % gpu_count() : 0, 0};
    unsigned char *own =
        owns_on_device ? gpu_allocate(self->rank, part_bytes) : map_memory(part_bytes);
    copy(model, own, model->slices, part_bytes);
    assert_ok(
        ofishim_window_allocate(self->context, NULL, part_bytes, &allocated, &model->windows[0]));
    assert_ok(
        ofishim_window_create(self->context, NULL, own, part_bytes, NULL, &model->windows[1]));

    for (long number = 1; number <= operations; number++) {
        step(model, number);
        if (number % OPERATIONS_BETWEEN_AUDITS == 0 || number == operations) audit(model);
    }
    for (int window = 0; window < WINDOWS; window++) {
        assert_ok(ofishim_window_free(model->windows[window]));
    }
    owns_on_device ? gpu_free(own) : (void)munmap(own, part_bytes);
    for (int place = OWN_DEVICE; devices && place < PLACES; place++)
        gpu_free(model->buffers[place]);
    munmap(model->slices, WINDOWS * part_bytes);
    munmap(model, sizeof *model);
}

void run_model(struct rank *self, long operations)
{
    run(self, operations, false);
}

void run_model_on_devices(struct rank *self, long operations)
{
    run(self, operations, true);
}
