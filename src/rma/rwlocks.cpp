#include "rma/rwlocks.hpp"

#include "base/backoff.hpp"
#include "base/scope.hpp"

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

size_t reader_words(const Group &group)
{
    return (static_cast<size_t>(group.size()) + word_bits - 1) / word_bits;
}

// The words of one lock, and the atomics on them.
class LockWords {
public:
    LockWords(Window &window, int rank, size_t index)
        : engine_(window.space().engine()), place_(RwLocks::locate(window, rank, index))
    {
    }

    void set_writer(Word word) const { update(0, OFISHIM_OP_REPLACE, word); }
    void read_writer(Word &word, ofishim_ticket *ticket) const { read(0, {&word, 1}, ticket); }
    void swap_writer(Word expected, Word wanted, Word &found, ofishim_ticket *ticket) const
    {
        engine_.atomic(place_.segment, place_.address,
                       {AtomicVerb::compare_swap, OFISHIM_INT64, static_cast<int64_t>(wanted),
                        static_cast<int64_t>(expected)},
                       &found, ticket);
        if (engine_.router().native_atomics()) engine_.flusher().fence(*place_.segment.peer);
    }

    void add_reader(int rank) const { update(word_of(rank), OFISHIM_OP_BIT_OR, bit_of(rank)); }
    void remove_reader(int rank) const { update(word_of(rank), OFISHIM_OP_BIT_AND, ~bit_of(rank)); }
    void read_readers(std::span<Word> words) const { read(1, words, nullptr); }

    // Others are waiting for what we have written, so it must not linger in a batch.
    void send() const { engine_.send_now(*place_.segment.peer); }

private:
    static size_t word_of(int rank) { return 1 + static_cast<size_t>(rank) / word_bits; }
    static Word bit_of(int rank) { return Word{1} << static_cast<size_t>(rank) % word_bits; }

    void update(size_t word, ofishim_op op, Word operand) const
    {
        engine_.contiguous(place_.segment, {Verb::accumulate, OFISHIM_UINT64, nullptr, op},
                           place_.address + word * sizeof(Word), &operand, sizeof operand, nullptr);
    }
    void read(size_t first, std::span<Word> words, ofishim_ticket *ticket) const
    {
        engine_.fetch(place_.segment, {Verb::accumulate, OFISHIM_UINT64, nullptr, OFISHIM_OP_NONE},
                      place_.address + first * sizeof(Word), nullptr, words.data(),
                      words.size_bytes(), ticket);
    }

    Engine &engine_;
    RwLocks::Place place_;
};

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
    Writer(Window &window, int rank, size_t index)
        : words_(window, rank, index), flusher_(window.space().engine().flusher()), rank_(rank),
          me_(static_cast<Word>(window.group().rank()) + 1), readers_(reader_words(window.group()))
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
        words_.swap_writer(mark_, me_, found, &ticket);
        const DeferredFailure read([&] { words_.read_readers(readers_); });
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
    void mark(Word word)
    {
        mark_ = word;
        words_.set_writer(word);
        words_.send();
    }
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
    Reader(Window &window, int rank, size_t index, bool gives_way)
        : flusher_(window.space().engine().flusher()), me_(window.group().rank()),
          gives_way_(gives_way)
    {
        const bool every = rank == RwLocks::every_rank;
        const int count = every ? window.group().size() : 1;
        locks_.reserve(static_cast<size_t>(count));
        for (int next = 0; next < count; ++next) {
            const int owner = every ? next : rank;
            locks_.push_back({LockWords(window, owner, index), owner});
        }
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

[[noreturn]] void evict(Window &window, size_t index, const Blocker &lost, ofishim_status failure,
                        const std::string &cause)
{
    const LockWords words(window, lost.rank, index);
    Word found = 0;
    if (lost.writer != 0) {
        words.swap_writer(lost.writer, 0, found, nullptr);
    } else {
        words.remove_reader(lost.holder);
        words.send();
    }
    fail(failure, "a holder of lock %zu on rank %d is lost: %s", index, lost.rank, cause.c_str());
}

// Repeats the attempt, watching whoever is in the way, until nobody is.
template <class Taker>
void wait_out(Window &window, size_t index, Taker &taker, std::optional<Blocker> blocker,
              IdleHook idle)
{
    Transport &transport = window.space().engine().transport();
    const Instant start = Clock::now();
    Instant due = start;
    while (blocker) {
        const int holder = blocker->holder;
        const auto unchanged = [&] { return blocker && blocker->holder == holder; };
        Peer &peer = *window.part(holder).peer;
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
            failure = peer.failure;
            if (peer.failed()) cause = describe(peer) + " " + peer.failure_text;
        }
        if (unchanged()) evict(window, index, *blocker, failure, cause);
    }
}

template <class Taker>
bool take(Window &window, size_t index, Taker taker, bool wait, IdleHook idle)
{
    try {
        const std::optional<Blocker> blocker = taker.attempt();
        if (!blocker) return true;
        if (wait) {
            wait_out(window, index, taker, blocker, idle);
            return true;
        }
    } catch (...) {
        const DeferredFailure second([&] { taker.give_up(); });
        throw;
    }
    taker.give_up();
    return false;
}

std::string describe_lock(int rank, size_t index)
{
    return "lock " + std::to_string(static_cast<ssize_t>(index)) + " on " +
           (rank == RwLocks::every_rank ? "every rank" : "rank " + std::to_string(rank));
}

} // namespace

size_t RwLocks::bytes_each(const Group &group) noexcept
{
    return (1 + reader_words(group)) * sizeof(Word);
}

void RwLocks::begin_taking(Name name)
{
    const auto [index, rank] = name;
    const Lock lock(mutex_);
    const auto first = holds_.lower_bound({index, every_rank});
    const bool overlaps = first != holds_.end() && first->first.first == index &&
                          (rank == every_rank || first->first.second == every_rank);
    if (overlaps || !holds_.emplace(name, Hold::taking).second) {
        fail(OFISHIM_ERR_ARGUMENT, "this rank already holds or is taking %s",
             describe_lock(overlaps ? first->first.second : rank, index).c_str());
    }
}

bool RwLocks::lock(int rank, size_t index, ofishim_lock_mode mode, bool wait)
{
    const OperationCounters::Sample sample(window().space().engine().counters(), Call::lock);
    const Name name{index, rank};
    const bool shared = mode == OFISHIM_LOCK_SHARED;
    begin_taking(name);
    bool taken = false;
    const ScopeExit record([&] {
        const Lock lock(mutex_);
        const auto entry = holds_.find(name);
        entry->second = shared ? Hold::shared : Hold::exclusive;
        if (!taken) holds_.erase(entry);
    });
    taken = shared ? take(window(), index, Reader(window(), rank, index, wait), wait, idle_)
                   : take(window(), index, Writer(window(), rank, index), wait, idle_);
    return taken;
}

void RwLocks::unlock(int rank, size_t index)
{
    const Name name{index, rank};
    Hold hold = Hold::taking;
    {
        const Lock lock(mutex_);
        const auto entry = holds_.find(name);
        if (entry != holds_.end()) hold = std::exchange(entry->second, Hold::taking);
    }
    if (hold == Hold::taking)
        fail(OFISHIM_ERR_ARGUMENT, "%s is not held by this rank",
             describe_lock(rank, index).c_str());
    // Only then may another thread take it, or our release would undo its mark.
    const ScopeExit forget([&] {
        const Lock lock(mutex_);
        holds_.erase(name);
    });
    if (hold == Hold::shared) {
        Reader reader(window(), rank, index, false);
        reader.assume_held();
        return reader.give_up();
    }
    const LockWords words(window(), rank, index);
    words.set_writer(0);
    words.send();
}

} // namespace ofishim
