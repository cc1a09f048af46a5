#include "memory/local_ranks.hpp"

#include "base/random.hpp"

namespace ofishim {
namespace {

// No chunk of the heap has it, since theirs are random tokens.
constexpr uint64_t host_file_secret = 0;

} // namespace

LocalRanks::LocalRanks(Identity self, std::optional<Founder> founder, Duration timeout, Log log,
                       StatusRecord &status)
    : self_(self), timeout_(timeout), log_(log), status_(status), may_share_(self.count > 1),
      file_(open_file(founder)), control_(control_at(file_.place())),
      own_stripes_(stripes_in(control_, self.rank)), own_grants_(*this, control_.grants),
      proof_page_(page_size())
{
    control_.proof = make_process_proof(proof_page_);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&control_.life, &attributes);
    pthread_mutexattr_destroy(&attributes);
    if (!may_share_) return;
    try {
        server_.emplace(control_.life, client_->password());
    } catch (const Error &) {
        warn_of_fallback(self_.rank, caught().message);
    }
    if (!founder) offer(host_file_secret, file_.file());
}

// A rank that shares nothing has a file to itself.
HostFile LocalRanks::open_file(const std::optional<Founder> &founder)
{
    if (founder && founder->address.name == 0) may_share_ = false;
    if (may_share_) {
        try {
            client_.emplace(founder ? founder->address.reply_password : random_token());
            return {founder ? client_->fetch(founder->address, host_file_secret, timeout_)
                            : Descriptor(),
                    {sizeof(Control), self_.count, self_.origins},
                    self_.place};
        } catch (const Error &) {
            warn_of_fallback(founder ? founder->rank : self_.rank, caught().message);
            may_share_ = false;
            client_.reset();
        }
    }
    return {Descriptor(), {sizeof(Control), 1, 0}, 0};
}

LocalRanks::Control &LocalRanks::control_at(size_t place) const noexcept
{
    return *reinterpret_cast<Control *>(file_.control(place));
}

Stripes LocalRanks::stripes_in(Control &control, int owner) noexcept
{
    return {&control.stripes, static_cast<uint32_t>(self_.rank) + 1, owner, this};
}

void LocalRanks::warn_of_fallback(int rank, const char *cause) noexcept
{
    log_(warned_.exchange(true) ? OFISHIM_LOG_DEBUG : OFISHIM_LOG_WARN,
         "the memory of rank %d is reached through the provider, which is slower: %s", rank, cause);
}

bool LocalRanks::attach(int rank, size_t place, FileServer::Address address) noexcept
{
    // Without a server we show no sign of life, so we must not hold another's locks.
    if (address.name == 0 || !server_) return false;
    try {
        Control &theirs = control_at(place);
        Inbox inbox = file_.map_inbox(place);
        inbox.flags = &theirs.inbox;
        neighbours_.emplace(
            rank,
            Neighbour{address, &theirs, inbox, std::make_shared<Mapping>(file_.chunk(place)),
                      stripes_in(theirs, rank),
                      std::make_unique<CrossMemory>(*this, rank, theirs.proof, theirs.grants)});
        return true;
    } catch (const std::exception &) {
        warn_of_fallback(rank, caught().message);
        return false;
    }
}

Inbox LocalRanks::own_inbox() const noexcept
{
    Inbox inbox = file_.own_inbox();
    inbox.flags = &control_.inbox;
    return inbox;
}

Inbox LocalRanks::inbox(int rank) const noexcept
{
    if (rank == self_.rank)
        return {&control_.inbox, file_.own_inbox().rings.subspan(file_.place(), 1), {}};
    const auto found = neighbours_.find(rank);
    return found == neighbours_.end() ? Inbox{} : found->second.inbox;
}

void LocalRanks::combine_with(std::span<const int> ranks)
{
    if (ranks.size() < 2 || ranks.size() > UINT16_MAX) return;
    for (const int rank : ranks) {
        Control &control = rank == self_.rank ? control_ : *neighbours_.at(rank).control;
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
    Control &control = *found->second.control;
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
    if (secret == first_chunk) return found->second.first_chunk;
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
            std::make_shared<Mapping>(client_->fetch(found->second.server, secret, timeout_));
        mapped_[secret] = mapping;
        if (for_good) kept_.insert(mapping);
        return mapping;
    } catch (const Error &) {
        warn_of_fallback(rank, caught().message);
        return nullptr;
    }
}

} // namespace ofishim
