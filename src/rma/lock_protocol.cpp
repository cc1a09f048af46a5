#include "rma/lock_protocol.hpp"

#include "base/backoff.hpp"

namespace ofishim {
namespace {

using namespace std::chrono_literals;
using Word = uint64_t;

// The writer's word is 0, or its rank plus 1, with this bit while it only waits for readers.
constexpr Word waiting = Word{1} << 32;
constexpr size_t word_bits = 64;

// Retries thin out as a wait grows, so that waiters do not swamp the lock's host.
constexpr Backoff lock_retries{8, {}, 1ms};
// How long a reader gives way to a waiting writer. Not for ever: that writer may be waiting for
// another reader, which waits for this one.
constexpr Duration patience = 100ms;

Word writer_word(int rank)
{
    return static_cast<Word>(rank) + 1;
}

size_t word_of(int rank)
{
    return 1 + static_cast<size_t>(rank) / word_bits;
}

Word bit_of(int rank)
{
    return Word{1} << static_cast<size_t>(rank) % word_bits;
}

size_t reader_words(LockKind kind, const Group &group)
{
    return kind == LockKind::mutex
               ? 0
               : (static_cast<size_t>(group.size()) + word_bits - 1) / word_bits;
}

// Runs `change` on all the words of a lock as one atomic step, and gives its result. False if the
// lock is not mapped here, or is being changed.
template <class Change>
[[gnu::always_inline]] inline bool try_on_mapped(const LockTable &table, LockName name,
                                                 Change &&change) noexcept
{
    TargetMap &space = table.window.space();
    const Segment *segment = space.mapped_part(name.rank);
    const size_t words = 1 + reader_words(table.kind, table.window.group());
    size_t first = 0;
    if (segment == nullptr || __builtin_mul_overflow(name.index, words * sizeof(Word), &first) ||
        first >= segment->length || !space.engine().enter_shortcut(*segment, {Verb::atomic}))
        return false;
    bool changed = false;
    segment->stripes->try_under_one(segment->base + first, words * sizeof(Word), [&] {
        changed = change(std::span(reinterpret_cast<Word *>(segment->local + first), words));
    });
    return changed;
}

// The words of one lock, and the atomics on them.
class LockWords {
public:
    LockWords(const LockTable &table, int rank, size_t index)
        : engine_(table.window.space().engine()), segment_(table.window.part(rank)),
          kind_(table.kind)
    {
        const size_t bytes = LockTable::bytes_each(table.kind, table.window.group());
        if (index >= segment_.length / bytes) {
            fail(OFISHIM_ERR_ARGUMENT, "there is no %s %zd on rank %d, which has %zu", table.noun(),
                 static_cast<ssize_t>(index), rank, segment_.length / bytes);
        }
        address_ = segment_.base + index * bytes;
    }

    [[nodiscard]] Peer &home() const noexcept { return *segment_.peer; }

    // It compares, because a waiter that took us for dead may have passed the lock on.
    bool change_writer(Word ours, Word wanted) const
    {
        Word found = ours; // It stays so where the answer would take a round trip.
        Operation swap = compare_swap(ours, wanted, found);
        swap.reply_optional = true;
        issue(swap, nullptr);
        send();
        return found == ours;
    }
    void read_writer(Word &word, ofishim_ticket *ticket) const { read(0, {&word, 1}, ticket); }
    void swap_writer(Word expected, Word wanted, Word &found, ofishim_ticket *ticket) const
    {
        Operation swap = compare_swap(expected, wanted, found);
        swap.leads = true;
        issue(swap, ticket);
    }

    void add_reader(int rank) const { update(word_of(rank), OFISHIM_OP_BIT_OR, bit_of(rank)); }
    void remove_reader(int rank) const { update(word_of(rank), OFISHIM_OP_BIT_AND, ~bit_of(rank)); }
    void read_readers(std::span<Word> words) const { read(1, words, nullptr); }
    [[nodiscard]] bool is_held_by(int rank, ofishim_lock_mode mode) const
    {
        Word word = 0;
        read(mode == OFISHIM_LOCK_SHARED ? word_of(rank) : 0, {&word, 1}, nullptr);
        return mode == OFISHIM_LOCK_SHARED ? (word & bit_of(rank)) != 0 : word == writer_word(rank);
    }

    // Others are waiting for what we have written, so it must not linger in a batch. A mutex's
    // holder has flushed already, and another lock's may flush now, in the same round trip.
    void send() const { engine_.send_now(*segment_.peer, kind_ == LockKind::rwlock); }

private:
    [[gnu::always_inline]] void issue(Operation &operation, ofishim_ticket *ticket) const
    {
        if (!engine_.enter_shortcut(segment_, operation.action) ||
            !direct::try_row(engine_.kernels(), segment_, operation.action, operation.block))
            engine_.issue(operation, ticket);
    }
    // It refers to its arguments.
    Operation compare_swap(const Word &expected, const Word &wanted, Word &found) const
    {
        return {segment_,
                {Verb::atomic, OFISHIM_INT64, OFISHIM_OP_REPLACE, nullptr, &expected},
                Block::one_row(&wanted, address_, sizeof wanted, &found)};
    }
    void update(size_t word, ofishim_op op, Word operand) const
    {
        Operation change(segment_, {Verb::accumulate, OFISHIM_UINT64, op},
                         Block::one_row(&operand, address_ + word * sizeof(Word), sizeof operand));
        issue(change, nullptr);
    }
    void read(size_t first, std::span<Word> words, ofishim_ticket *ticket) const
    {
        Operation fetch(segment_, {Verb::get_accumulate, OFISHIM_UINT64, OFISHIM_OP_NONE},
                        Block::one_row(words.data(), address_ + first * sizeof(Word),
                                       words.size_bytes(), words.data()));
        issue(fetch, ticket);
    }

    Engine &engine_;
    Segment segment_;
    LockKind kind_;
    uint64_t address_;
};

// The first rank that the lock lives on, and the one after the last.
std::pair<int, int> homes_of(const LockTable &table, LockName name)
{
    if (name.rank == LockName::every_rank) return {0, table.window.group().size()};
    return {name.rank, name.rank + 1};
}

// Who is in the way, and on which rank's lock.
struct Blocker {
    int holder;
    int rank;
    Word writer; // The word that names it, or 0 if it is a reader.

    static Blocker writing(int rank, Word word)
    {
        return {static_cast<int>(word & ~waiting) - 1, rank, word};
    }
};

// One rank's attempts at an exclusive lock.
class Writer {
public:
    Writer(const LockTable &table, LockName name)
        : words_(table, name.rank, name.index), flusher_(table.window.space().engine().flusher()),
          rank_(name.rank), me_(writer_word(table.window.group().rank())),
          readers_(reader_words(table.kind, table.window.group()))
    {
    }

    std::optional<Blocker> attempt()
    {
        if (mark_ != 0) {
            words_.read_readers(readers_);
            if (const auto reader = first_reader()) return reader;
        }
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        Word found = 0;
        words_.swap_writer(mark_, me_, found, readers_.empty() ? nullptr : &ticket);
        const DeferredFailure read([&] {
            if (!readers_.empty()) words_.read_readers(readers_);
        });
        flusher_.wait(ticket);
        mark_ = found == mark_ ? me_ : 0;
        read.raise();
        // Finding nobody is possible only if a waiter has taken us for dead.
        if (mark_ == 0) return Blocker::writing(rank_, found == 0 ? me_ : found);
        const auto reader = first_reader();
        if (reader) mark(me_ | waiting);
        return reader;
    }

    void give_up()
    {
        if (mark_ != 0) mark(0);
    }

private:
    void mark(Word word) { words_.change_writer(std::exchange(mark_, word), word); }
    [[nodiscard]] std::optional<Blocker> first_reader() const
    {
        for (size_t word = 0; word < readers_.size(); ++word) {
            if (readers_[word] == 0) continue;
            const int holder =
                static_cast<int>(word * word_bits) + std::countr_zero(readers_[word]);
            return Blocker{holder, rank_, 0};
        }
        return {};
    }

    LockWords words_;
    Flusher &flusher_;
    int rank_;
    Word me_;
    Word mark_ = 0; // What we have put in the writer's word.
    std::vector<Word> readers_;
};

// One rank's attempts at a shared lock on one rank or all.
class Reader {
public:
    Reader(const LockTable &table, LockName name, bool gives_way)
        : flusher_(table.window.space().engine().flusher()), me_(table.window.group().rank()),
          gives_way_(gives_way)
    {
        const auto [first, end] = homes_of(table, name);
        locks_.reserve(static_cast<size_t>(end - first));
        for (int rank = first; rank < end; ++rank)
            locks_.push_back({LockWords(table, rank, name.index), rank});
    }

    std::optional<Blocker> attempt()
    {
        for (Entry &lock : locks_) {
            if (lock.state != State::free) continue;
            lock.state = State::asked;
            lock.words.add_reader(me_);
            lock.words.read_writer(lock.writer, &lock.ticket);
        }
        std::optional<Blocker> blocker;
        const Duration waited = since_ ? Clock::now() - *since_ : Duration{};
        const bool gives_way = gives_way_ && waited < patience;
        for (Entry &lock : locks_) {
            if (lock.state != State::asked) continue;
            flusher_.wait(std::exchange(lock.ticket, OFISHIM_TICKET_DONE));
            lock.state = State::held;
            if (lock.writer == 0 || ((lock.writer & waiting) != 0 && !gives_way)) continue;
            if (!blocker) blocker = Blocker::writing(lock.rank, lock.writer);
            release(lock);
        }
        if (blocker && !since_) since_ = Clock::now();
        // The writer in our way may be waiting for a lock that we have.
        if (blocker && waited > 2 * patience) {
            give_up();
            since_.reset();
        }
        return blocker;
    }

    // Goes on past a rank that has failed, and then reports it.
    void give_up()
    {
        std::optional<DeferredFailure> failure;
        for (Entry &lock : locks_) {
            const DeferredFailure answered([&] { flusher_.wait(lock.ticket); });
            const DeferredFailure released([&] {
                if (lock.state != State::free) release(lock);
            });
            if (released.failed()) failure = released;
        }
        if (failure) failure->raise();
    }

    void assume_held() noexcept
    {
        for (Entry &lock : locks_) lock.state = State::held;
    }

private:
    enum class State : uint8_t { free, asked, held };
    struct Entry {
        LockWords words;
        int rank;
        State state = State::free;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        Word writer = 0;
    };

    void release(Entry &lock) const
    {
        lock.state = State::free;
        lock.words.remove_reader(me_);
        lock.words.send();
    }

    Flusher &flusher_;
    int me_;
    bool gives_way_;
    std::optional<Instant> since_; // When we were first kept out.
    std::vector<Entry> locks_;
};

[[noreturn]] void evict(const LockTable &table, size_t index, const Blocker &lost,
                        ofishim_status failure, const std::string &cause)
{
    const LockWords words(table, lost.rank, index);
    table.window.space().engine().lease().revoke(table.window.parts(), words.home(),
                                                 *table.window.part(lost.holder).peer);
    if (lost.writer != 0) {
        words.change_writer(lost.writer, 0);
    } else {
        words.remove_reader(lost.holder);
        words.send();
    }
    fail(failure, "%s holder of %s %zu on rank %d is lost: %s",
         table.kind == LockKind::mutex ? "the" : "a", table.noun(), index, lost.rank,
         cause.c_str());
}

// Repeats the attempt, watching whoever is in the way, until nobody is.
template <class Taker>
void wait_out(const LockTable &table, size_t index, Taker &taker, std::optional<Blocker> blocker,
              IdleHook idle)
{
    Transport &transport = table.window.space().engine().transport();
    const Instant start = Clock::now();
    Instant due = start;
    while (blocker) {
        const int holder = blocker->holder;
        const auto unchanged = [&] { return blocker && blocker->holder == holder; };
        Peer &peer = *table.window.part(holder).peer;
        ofishim_status failure = OFISHIM_OK;
        std::string cause;
        {
            ProgressLock lock(transport.progress());
            lock.add_idle_hook(idle);
            const PeerWatch watch(transport.liveness(), peer);
            lock.wait_outside({Call::lock, peer.number}, [&] {
                const Instant now = Clock::now();
                if (now < due) return false;
                due = now + lock_retries.pause_after(now - start);
                blocker = taker.attempt();
                const ProgressGuard guard(transport.mutex());
                return !unchanged() || peer.failed();
            });
            transport.progress().status().note_synchronisation();
            failure = peer.failure;
            if (peer.failed()) cause = describe(peer) + " " + peer.failure_text;
        }
        if (unchanged()) evict(table, index, *blocker, failure, cause);
    }
}

template <class Taker>
bool take(const LockTable &table, size_t index, Taker taker, bool wait, IdleHook idle)
{
    try {
        const std::optional<Blocker> blocker = taker.attempt();
        if (!blocker) return true;
        if (wait) {
            wait_out(table, index, taker, blocker, idle);
            return true;
        }
    } catch (...) {
        const DeferredFailure second([&] { taker.give_up(); });
        throw;
    }
    taker.give_up();
    return false;
}

} // namespace

size_t LockTable::bytes_each(LockKind kind, const Group &group) noexcept
{
    return (1 + reader_words(kind, group)) * sizeof(Word);
}

void require_lock(const LockTable &table, LockName name)
{
    (void)LockWords(table, name.rank, name.index);
}

bool try_take_mapped(const LockTable &table, LockName name, ofishim_lock_mode mode) noexcept
{
    const int me = table.window.group().rank();
    return try_on_mapped(table, name, [&](std::span<Word> words) {
        const bool shares = mode == OFISHIM_LOCK_SHARED;
        if (std::ranges::any_of(shares ? words.first(1) : words, std::identity{})) return false;
        words[shares ? word_of(me) : 0] |= shares ? bit_of(me) : writer_word(me);
        return true;
    });
}

bool try_release_mapped(const LockTable &table, LockName name, ofishim_lock_mode mode) noexcept
{
    const int me = table.window.group().rank();
    return try_on_mapped(table, name, [&](std::span<Word> words) {
        const bool shares = mode == OFISHIM_LOCK_SHARED;
        if (!shares && words[0] != writer_word(me)) return false;
        words[shares ? word_of(me) : 0] &= shares ? ~bit_of(me) : 0;
        return true;
    });
}

bool take_lock(const LockTable &table, LockName name, ofishim_lock_mode mode, bool wait,
               IdleHook idle)
{
    return mode == OFISHIM_LOCK_SHARED
               ? take(table, name.index, Reader(table, name, wait), wait, idle)
               : take(table, name.index, Writer(table, name), wait, idle);
}

bool release_lock(const LockTable &table, LockName name, ofishim_lock_mode mode, bool confirm)
{
    if (mode == OFISHIM_LOCK_SHARED) {
        Reader reader(table, name, false);
        reader.assume_held();
        reader.give_up();
        return true;
    }
    const LockWords words(table, name.rank, name.index);
    const Word me = writer_word(table.window.group().rank());
    if (!confirm) return words.change_writer(me, 0);
    Word found = 0;
    words.swap_writer(me, 0, found, nullptr);
    return found == me;
}

bool was_evicted(const LockTable &table, LockName name, ofishim_lock_mode mode)
{
    Transport &transport = table.window.space().engine().transport();
    const bool exclusive = mode == OFISHIM_LOCK_EXCLUSIVE;
    // Under manual progress the homes may be computing, and a reader may hold a lock on each.
    if (!exclusive && !transport.progress().has_thread()) return false;
    const auto [first, end] = homes_of(table, name);
    for (int rank = first; rank < end; ++rank) {
        const LockWords words(table, rank, name.index);
        if (const ProgressGuard guard(transport.mutex()); words.home().failed()) continue;
        // A home that falls silent now may be the waiter that took us for dead. A reader may go on,
        // since its operations on that home fail.
        bool held = !exclusive;
        const DeferredFailure read(
            [&] { held = words.is_held_by(table.window.group().rank(), mode); });
        if (!held) return true;
    }
    return false;
}

} // namespace ofishim
