// A global address space runtime: an array spread block by block over memory that the ranks
// already own, read and written through a software cache. The group is made of tagged messages.
//
//   cached_array lead SIZE       is rank 0, and prints its address
//   cached_array join ADDRESS    is one of the other ranks
#include <ofishim/ofishim.hpp>

#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

namespace {

// Rank 0 numbers the others as they call, and relays every all-gather.
class Team {
public:
    explicit Team(int size) : group_{sizeof group_, 0, size, allgather, this}
    {
        std::printf("%s\n", context_.address().text().c_str());
        std::fflush(stdout);
        for (int rank = 1; rank < size; ++rank) {
            peers_.push_back(context_.receive(OFISHIM_ANY_PEER, hello, std::span<char>()).peer);
            context_.send(peers_.back(), hello, std::array{rank, size});
        }
    }
    explicit Team(const ofishim::Address &leader) : peers_{context_.add_peer(leader)}
    {
        std::array<int, 2> place{};
        context_.send(peers_[0], hello, std::span<char>());
        context_.receive(peers_[0], hello, place);
        group_ = {sizeof group_, place[0], place[1], allgather, this};
    }
    [[nodiscard]] const ofishim_group &group() const { return group_; }

private:
    enum Tag : uint64_t { hello, share };

    static int allgather(void *user, const void *mine, void *all, size_t length)
    try {
        const Team &team = *static_cast<Team *>(user);
        const std::span whole(static_cast<char *>(all),
                              length * static_cast<size_t>(team.group_.size));
        if (team.group_.rank != 0) {
            team.context_.send(team.peers_[0], share,
                               std::span(static_cast<const char *>(mine), length));
            team.context_.receive(team.peers_[0], share, whole);
            return 0;
        }
        std::memmove(all, mine, length);
        for (size_t index = 0; index < team.peers_.size(); ++index)
            team.context_.receive(team.peers_[index], share,
                                  whole.subspan((index + 1) * length, length));
        for (const int peer : team.peers_) team.context_.send(peer, share, whole);
        return 0;
    } catch (const ofishim::Error &) {
        return 1;
    }

    ofishim::Context context_;
    std::vector<int> peers_;
    ofishim_group group_{};
};

// Block b lives on rank b % ranks. Between two calls of synchronize(), one rank may write a block.
class CachedArray {
public:
    static constexpr size_t block_length = 512;

    CachedArray(const ofishim::Context &context, size_t blocks_per_rank)
        : context_(context), ranks_(static_cast<size_t>(context.job_info().size)),
          home_(blocks_per_rank), window_(context, std::as_writable_bytes(std::span(home_)))
    {
    }

    int64_t load(size_t index) { return line(index).values[index % block_length]; }
    void store(size_t index, int64_t value)
    {
        line(index).values[index % block_length] = value;
        line(index).dirty = true;
    }
    // Starts fetching the block of `index`, and does not wait.
    void prefetch(size_t index)
    {
        const size_t block = index / block_length;
        if (const auto [place, fresh] = cache_.try_emplace(block); fresh)
            window_.read(owner(block), offset(block), place->second.values, &place->second.ticket);
    }
    // Writes back and empties the cache, on all ranks together.
    void synchronize()
    {
        for (auto &[block, cached] : cache_) {
            if (cached.dirty)
                window_.write(owner(block), offset(block), cached.values, &cached.ticket);
        }
        window_.barrier(); // It flushes this window, and no other.
        cache_.clear();
    }

private:
    using Block = std::array<int64_t, block_length>;
    struct Line {
        Block values{};
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        bool dirty = false;
    };

    [[nodiscard]] int owner(size_t block) const { return static_cast<int>(block % ranks_); }
    [[nodiscard]] uint64_t offset(size_t block) const { return block / ranks_ * sizeof(Block); }
    Line &line(size_t index)
    {
        prefetch(index);
        Line &cached = cache_[index / block_length];
        if (cached.ticket != OFISHIM_TICKET_DONE) context_.wait(cached.ticket);
        cached.ticket = OFISHIM_TICKET_DONE;
        return cached;
    }

    const ofishim::Context &context_;
    size_t ranks_;
    std::vector<Block> home_;
    ofishim::Window window_;
    std::map<size_t, Line> cache_;
};

// Each rank fills one stretch of the array with its indices, and then adds up all of it.
void run(const Team &team)
{
    auto options = ofishim::sized<ofishim_options>();
    options.group = &team.group();
    const ofishim::Context context(options);
    constexpr size_t blocks_per_rank = 16;
    constexpr size_t share = blocks_per_rank * CachedArray::block_length;
    const size_t start = share * static_cast<size_t>(team.group().rank);
    const size_t length = share * static_cast<size_t>(team.group().size);

    CachedArray array(context, blocks_per_rank);
    for (size_t index = start; index < start + share; ++index)
        array.store(index, static_cast<int64_t>(index));
    array.synchronize();

    int64_t sum = 0;
    for (size_t index = 0; index < length; index += CachedArray::block_length)
        array.prefetch(index);
    for (size_t index = 0; index < length; ++index) sum += array.load(index);
    std::printf("rank %d: the %zu elements add up to %lld\n", team.group().rank, length,
                static_cast<long long>(sum));
}

} // namespace

int main(int argc, char **argv)
try {
    const std::string role = argc == 3 ? argv[1] : "";
    if (role == "lead") {
        run(Team(std::stoi(argv[2])));
    } else if (role == "join") {
        run(Team(ofishim::Address(argv[2])));
    } else {
        throw std::runtime_error("usage: cached_array lead SIZE | cached_array join ADDRESS");
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
