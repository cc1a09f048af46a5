#include "memory/local_ranks.hpp"

#include "base/random.hpp"

namespace ofishim {
namespace {

// No chunk of the heap has these, since theirs are random tokens.
constexpr uint64_t host_file_secret = 0;
constexpr uint64_t guest_file_secret = 2;

// Progress stands still while we meet a peer, so one that is stopped is left to the provider.
constexpr Duration longest_meeting = std::chrono::milliseconds(500);

} // namespace

// A neighbour outside the group.
struct LocalRanks::Met {
    Met(LocalRanks &ranks, int number, FileServer::Address server, const Descriptor &guest_file,
        const Descriptor &host_file)
        : owner(ranks), rank(number), place(guest_file, ranks.server_->address().name),
          control(host_file, place.owner().control_offset, sizeof(Control))
    {
        const OwnerPlace theirs = place.owner();
        if (theirs.control_bytes != sizeof(Control))
            fail(OFISHIM_ERR_PEER, "it has another build of ofishim");
        auto &shared = *reinterpret_cast<Control *>(control.data());
        neighbour = owner.neighbour_at(
            rank, server, shared, place.enter(shared.inbox, guest_file),
            theirs.chunk_bytes == 0
                ? nullptr
                : std::make_shared<Mapping>(host_file, theirs.chunk_offset, theirs.chunk_bytes));
        const Lock lock(owner.met_mutex_);
        owner.met_[rank] = &neighbour;
    }
    Met(const Met &) = delete;
    Met &operator=(const Met &) = delete;
    ~Met()
    {
        const Lock lock(owner.met_mutex_);
        owner.met_.erase(rank);
    }

    LocalRanks &owner;
    int rank;
    GuestPlace place;
    Mapping control;
    Neighbour neighbour{};
};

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
    if (!may_share_ && !self_.takes_guests) return;
    try {
        server_.emplace(control_.life, self_.token, client_ ? client_->password() : random_token());
    } catch (const Error &) {
        warn_of_fallback(self_.rank, caught().message);
    }
    offer(host_file_secret, file_.file());
    if (server_ && self_.takes_guests) open_to_guests();
}

void LocalRanks::open_to_guests() noexcept
try {
    guests_.emplace(OwnerPlace{file_.control_offset(place()), sizeof(Control),
                               file_.chunk_offset(place()), file_.chunk(place()).size()});
    offer(guest_file_secret, guests_->file());
} catch (const std::exception &) {
    guests_.reset();
    log_(OFISHIM_LOG_INFO, "peers outside the group cannot share our memory: %s", caught().message);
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
    return {&control.stripes, FileServer::Address::for_guests(self_.token).name, owner, this};
}

void LocalRanks::warn_of_fallback(int rank, const char *cause) noexcept
{
    log_(warned_.exchange(true) ? OFISHIM_LOG_DEBUG : OFISHIM_LOG_WARN,
         "the memory of rank %d is reached through the provider, which is slower: %s", rank, cause);
}

LocalRanks::Neighbour LocalRanks::neighbour_at(int rank, FileServer::Address server,
                                               Control &control, Inbox inbox,
                                               std::shared_ptr<Mapping> chunk)
{
    return {server,
            &control,
            std::move(inbox),
            std::move(chunk),
            stripes_in(control, rank),
            std::make_unique<CrossMemory>(*this, rank, control.proof, control.grants)};
}

bool LocalRanks::attach(int rank, size_t place, FileServer::Address address) noexcept
{
    // Without a server we show no sign of life, so we must not hold another's locks.
    if (address.name == 0 || !server_ || !may_share_) return false;
    try {
        Control &theirs = control_at(place);
        Inbox inbox = file_.map_inbox(place);
        inbox.flags = &theirs.inbox;
        neighbours_.emplace(rank, neighbour_at(rank, address, theirs, inbox,
                                               std::make_shared<Mapping>(file_.chunk(place))));
        return true;
    } catch (const std::exception &) {
        warn_of_fallback(rank, caught().message);
        return false;
    }
}

Inbox LocalRanks::meet(int rank, uint64_t token) noexcept
try {
    const auto server = FileServer::Address::for_guests(token);
    if (!guests_ || !FileServer::is_listening(server.name)) return {};
    FileClient client(server.reply_password, true);
    const Duration patience =
        timeout_ == Duration::zero() ? longest_meeting : std::min(longest_meeting, timeout_ / 8);
    const Descriptor guest_file = client.fetch(server, guest_file_secret, patience);
    const auto met = std::make_shared<Met>(*this, rank, server, guest_file,
                                           client.fetch(server, host_file_secret, patience));
    Inbox inbox = met->neighbour.inbox;
    inbox.owner = met;
    return inbox;
} catch (const std::exception &) {
    log_(OFISHIM_LOG_INFO, "peer %d is on this host, but is reached through the provider: %s", rank,
         caught().message);
    return {};
}

void LocalRanks::sweep_guests() const noexcept
{
    if (guests_) guests_->sweep(control_.inbox);
}

LocalRanks::Neighbour *LocalRanks::find(int rank) const noexcept
{
    if (const auto found = neighbours_.find(rank); found != neighbours_.end())
        return &found->second;
    if (!guests_) return nullptr;
    const Lock lock(met_mutex_);
    const auto found = met_.find(rank);
    return found == met_.end() ? nullptr : found->second;
}

Inbox LocalRanks::own_inbox() const noexcept
{
    Inbox inbox = file_.own_inbox();
    if (guests_) inbox.guest_rings = guests_->rings();
    inbox.flags = &control_.inbox;
    return inbox;
}

Inbox LocalRanks::inbox(int rank) const noexcept
{
    if (rank == self_.rank)
        return {.flags = &control_.inbox,
                .rings = file_.own_inbox().rings.subspan(place(), 1),
                .bit = Inbox::bit_of(place())};
    const Neighbour *found = find(rank);
    return found == nullptr ? Inbox{} : found->inbox;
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
    const Neighbour *found = find(rank);
    return found == nullptr ? nullptr : &found->stripes;
}

const CrossMemory *LocalRanks::cross_memory(int rank) const noexcept
{
    const Neighbour *found = find(rank);
    return found == nullptr ? nullptr : found->cross_memory.get();
}

bool LocalRanks::has_ended(int rank) const noexcept
{
    const Neighbour *found = find(rank);
    return found != nullptr && has_ended(*found);
}

LocalRanks::Holder LocalRanks::holder(uint64_t name) const noexcept
{
    if (name == own_stripes_.me) return {self_.rank, false};
    std::optional<Holder> known;
    for_each_neighbour([&](int rank, const Neighbour &neighbour) {
        if (neighbour.server.name == name) known = {rank, has_ended(neighbour)};
    });
    return known ? *known : Holder{no_rank, name != 0 && !FileServer::is_listening(name)};
}

bool LocalRanks::has_ended(const Neighbour &neighbour) noexcept
{
    Control &control = *neighbour.control;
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
    Neighbour *found = find(rank);
    if (found == nullptr) return nullptr;
    if (secret == first_chunk) return found->first_chunk;
    const Lock lock(mutex_);
    if (auto mapping = mapped_[secret].lock()) {
        if (for_good) found->kept.insert(mapping);
        return mapping;
    }
    std::erase_if(mapped_, [](const auto &entry) { return entry.second.expired(); });
    try {
        // Whoever has the name of its socket now would let us wait for the whole timeout.
        if (has_ended(*found)) fail(OFISHIM_ERR_PEER, "it has ended");
        std::optional<FileClient> guest;
        FileClient &client = neighbours_.contains(rank)
                                 ? *client_
                                 : guest.emplace(found->server.reply_password, true);
        auto mapping = std::make_shared<Mapping>(client.fetch(found->server, secret, timeout_));
        mapped_[secret] = mapping;
        if (for_good) found->kept.insert(mapping);
        return mapping;
    } catch (const Error &) {
        warn_of_fallback(rank, caught().message);
        return nullptr;
    }
}

} // namespace ofishim
