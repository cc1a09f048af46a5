#include "memory/local_ranks.hpp"

#include "memory/free_list.hpp"

namespace ofishim {
namespace {

// No chunk of the heap has it, since theirs are random tokens.
constexpr uint64_t control_secret = 0;

std::span<RailStream> streams_in(const Mapping *mapping, size_t offset = 0)
{
    if (mapping == nullptr) return {};
    return {reinterpret_cast<RailStream *>(mapping->data() + offset),
            (mapping->size() - offset) / sizeof(RailStream)};
}

} // namespace

LocalRanks::LocalRanks(Identity self, Duration timeout, Log log, StatusRecord &status)
    : self_(self), timeout_(timeout), log_(log), status_(status),
      control_file_(create_memory_file(streams_offset(self.count))), control_(control_file_),
      own_stripes_(stripes_in(control_, self.rank)),
      own_grants_(*this, control_in(control_).grants), proof_page_(page_size())
{
    commit_pages(control_file_, 0, sizeof(Control));
    control_in(control_).proof = make_process_proof(proof_page_);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&control_in(control_).life, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

size_t LocalRanks::ring_offset(size_t place) noexcept
{
    const size_t page = page_size();
    return (sizeof(Control) + page - 1) / page * page + place * sizeof(Ring);
}

size_t LocalRanks::streams_bytes() const noexcept
{
    return round_up(self_.origins * sizeof(RailStream), page_size());
}

size_t LocalRanks::streams_offset(size_t place) const noexcept
{
    return ring_offset(self_.count) + place * streams_bytes();
}

LocalRanks::Control &LocalRanks::control_in(const Mapping &mapping) noexcept
{
    return *reinterpret_cast<Control *>(mapping.data());
}

Stripes LocalRanks::stripes_in(const Mapping &mapping, int owner) noexcept
{
    return {&control_in(mapping).stripes, static_cast<uint32_t>(self_.rank) + 1, owner, this};
}

void LocalRanks::warn_of_fallback(int rank, const char *cause) noexcept
{
    log_(warned_.exchange(true) ? OFISHIM_LOG_DEBUG : OFISHIM_LOG_WARN,
         "the memory of rank %d is reached through the provider, which is slower: %s", rank, cause);
}

FileServer::Address LocalRanks::start_sharing()
{
    try {
        server_.emplace(control_in(control_).life);
    } catch (const Error &) {
        warn_of_fallback(self_.rank, caught().message);
        return {};
    }
    offer(control_secret, control_file_);
    return server_->address();
}

bool LocalRanks::attach(int rank, FileServer::Address address) noexcept
{
    // Without a server we show no sign of life, so we must not hold another's locks.
    if (address.name == 0 || !server_) return false;
    try {
        const Descriptor file = fetch_file(address, control_secret, timeout_);
        auto control = std::make_unique<Mapping>(file, 0, ring_offset(0));
        auto ring = std::make_unique<Mapping>(file, ring_offset(self_.place), sizeof(Ring));
        auto streams =
            self_.origins == 0
                ? nullptr
                : std::make_unique<Mapping>(file, streams_offset(self_.place), streams_bytes());
        const Stripes stripes = stripes_in(*control, rank);
        Control &theirs = control_in(*control);
        auto cross_memory = std::make_unique<CrossMemory>(*this, rank, theirs.proof, theirs.grants);
        neighbours_.emplace(rank, Neighbour{address, std::move(control), std::move(ring),
                                            std::move(streams), stripes, std::move(cross_memory)});
        return true;
    } catch (const std::exception &) {
        warn_of_fallback(rank, caught().message);
        return false;
    }
}

Inbox LocalRanks::own_inbox() const noexcept
{
    auto *rings = reinterpret_cast<Ring *>(control_.data() + ring_offset(0));
    return {&control_in(control_).inbox,
            {rings, self_.count},
            streams_in(&control_, streams_offset(0))};
}

Inbox LocalRanks::inbox(int rank) const noexcept
{
    if (rank == self_.rank) {
        const Inbox own = own_inbox();
        return {own.flags, own.rings.subspan(self_.place, 1), {}};
    }
    const auto found = neighbours_.find(rank);
    if (found == neighbours_.end()) return {};
    const Neighbour &neighbour = found->second;
    return {&control_in(*neighbour.control).inbox,
            {reinterpret_cast<Ring *>(neighbour.ring->data()), 1},
            streams_in(neighbour.streams.get())};
}

void LocalRanks::combine_with(std::span<const int> ranks)
{
    if (ranks.size() < 2 || ranks.size() > UINT16_MAX) return;
    for (const int rank : ranks) {
        Control &control =
            control_in(rank == self_.rank ? control_ : *neighbours_.at(rank).control);
        adders_.push_back({rank, &control.add_request});
        if (lanes_ == nullptr) lanes_ = &control.lanes;
    }
}

const Stripes *LocalRanks::stripes(int rank) const noexcept
{
    if (rank == self_.rank) return &own_stripes_;
    const auto found = neighbours_.find(rank);
    return found == neighbours_.end() ? nullptr : &found->second.stripes;
}

const CrossMemory *LocalRanks::cross_memory(int rank) const noexcept
{
    const auto found = neighbours_.find(rank);
    return found == neighbours_.end() ? nullptr : found->second.cross_memory.get();
}

bool LocalRanks::has_ended(int rank) const noexcept
{
    const auto found = neighbours_.find(rank);
    if (found == neighbours_.end()) return false;
    Control &control = control_in(*found->second.control);
    if (control.ended) return true;
    const int result = pthread_mutex_trylock(&control.life);
    if (result == EBUSY) return false;
    // The mutex tells only the first to ask.
    control.ended = true;
    if (result == EOWNERDEAD) pthread_mutex_consistent(&control.life);
    if (result == EOWNERDEAD || result == 0) pthread_mutex_unlock(&control.life);
    return true;
}

void LocalRanks::offer(uint64_t secret, const Descriptor &file)
{
    if (server_) server_->offer(secret, file);
}

void LocalRanks::withdraw(uint64_t secret) noexcept
{
    if (server_) server_->withdraw(secret);
}

std::shared_ptr<Mapping> LocalRanks::map(int rank, uint64_t secret, bool for_good)
{
    const auto found = neighbours_.find(rank);
    if (found == neighbours_.end()) return nullptr;
    const Lock lock(mutex_);
    if (auto mapping = mapped_[secret].lock()) {
        if (for_good) kept_.insert(mapping);
        return mapping;
    }
    std::erase_if(mapped_, [](const auto &entry) { return entry.second.expired(); });
    try {
        // Whoever has the name of its socket now would let us wait for the whole timeout.
        if (has_ended(rank)) fail(OFISHIM_ERR_PEER, "it has ended");
        auto mapping =
            std::make_shared<Mapping>(fetch_file(found->second.server, secret, timeout_));
        mapped_[secret] = mapping;
        if (for_good) kept_.insert(mapping);
        return mapping;
    } catch (const Error &) {
        warn_of_fallback(rank, caught().message);
        return nullptr;
    }
}

} // namespace ofishim
