#include "rma/witnesses.hpp"

#include "base/random.hpp"

#include <rdma/fi_errno.h>

#include <thread>

namespace ofishim {
namespace {

// A reader's token chooses its mark. Two that share one may clear it for each other.
struct Line {
    std::atomic<uint64_t> value;
    std::array<std::atomic<uint8_t>, 248> marks;
};

// A reader that has died leaves its mark for good.
constexpr Duration longest_get = std::chrono::seconds(2);
constexpr Duration longest_connect = std::chrono::seconds(10);

Line &line_of(const Witness &witness)
{
    return *reinterpret_cast<Line *>(witness.address);
}

} // namespace

void Witnesses::add_page()
{
    const size_t count = page_size() / sizeof(Line);
    free_.reserve((pages_.size() + 1) * count); // So that revoke() cannot fail.
    Page &page = pages_.emplace_back();
    try {
        page.registration = transport_.endpoint()->register_memory(
            page.lines.data(), page.lines.size(), Access::remote);
    } catch (const Error &error) {
        transport_.options().log(OFISHIM_LOG_INFO, "a region is read by messages: %s",
                                 error.what());
    }
    const RemoteKey &key = page.registration.key();
    if (key.length != sizeof(uint64_t) || key.bias != 0) return pages_.pop_back();
    for (size_t index = 0; index < count; ++index) {
        free_.push_back({reinterpret_cast<uint64_t>(page.lines.data()) + index * sizeof(Line),
                         load<uint64_t>(key.bytes.data())});
    }
}

Witness Witnesses::make()
{
    if (free_.empty()) add_page();
    if (free_.empty()) return {};
    Witness witness = free_.back();
    witness.value = random_token();
    free_.pop_back();
    line_of(witness).value = witness.value;
    return witness;
}

void Witnesses::revoke(const Witness &witness) noexcept
{
    Line &line = line_of(witness);
    line.value = 0;
    const Instant start = Clock::now();
    for (std::atomic<uint8_t> &mark : line.marks) {
        for (Duration waited{}; mark != 0; waited = Clock::now() - start) {
            if (waited > longest_get) mark = 0;
            std::this_thread::sleep_for(std::chrono::microseconds(5) + waited / 16);
        }
    }
    const ProgressGuard guard(transport_.mutex());
    free_.push_back(witness);
}

void Witnesses::add(const Peer &owner, uint64_t region, const Witness &witness)
{
    if (witness.address == 0 || !are_needed(transport_)) return;
    imported_[{owner.number, region}] = witness;
    try {
        if (!std::exchange(has_tried_side_, true))
            transport_.endpoint()->open_side(
                [this](int descriptor) LOCKED { transport_.progress().listen_to(descriptor); });
    } catch (const Error &error) {
        transport_.options().log(OFISHIM_LOG_WARN, "regions are read by messages: %s",
                                 error.what());
    }
}

bool Witnesses::is_explained(Peer &owner) noexcept
{
    Sender &sender = transport_.sender();
    Break &known = breaks_[owner];
    if (known.probed == 0 && sender.probe(owner)) known.probed = sender.stream(owner).sent;
    if (owner.failed()) return true;
    if (known.probed == 0 || sender.stream(owner).acknowledged < known.probed) return false;
    report_break(owner);
    return true;
}

void Witnesses::report_break(const Peer &owner) noexcept
{
    if (std::exchange(breaks_[owner].is_reported, true)) return;
    transport_.options().log(OFISHIM_LOG_WARN,
                             "the connection for reading the regions of peer %d has failed, so "
                             "they are read by messages from now on",
                             owner.number);
}

const Witness *Witnesses::of(const Segment &imported) const noexcept
{
    const auto found = imported_.find({imported.peer->number, imported.region});
    return found == imported_.end() ? nullptr : &found->second;
}

ssize_t Witnesses::mark(const Peer &owner, uint64_t address, uint64_t key,
                        uint8_t value) const noexcept
{
    const uint64_t ours =
        offsetof(Line, marks) + transport_.peers().self().address.token % sizeof(Line::marks);
    return transport_.endpoint()->inject_write_by_side(
        {owner.destination, address + ours, {0, key}}, &value, 1);
}

bool Witnesses::try_enter(ProgressLock &lock, Peer &owner, const Witness &witness)
{
    ++visits_.try_emplace({owner.number, witness.address}, Visit{witness.key, 0})
          .first->second.gets;
    const PeerWatch watch(transport_.liveness(), owner);
    // ofi_rxm tries for ever to make a connection that is refused.
    const Instant deadline = Clock::now() + longest_connect;
    ssize_t result = -FI_EAGAIN;
    lock.retry_until({Call::wait, owner.number}, [&]() LOCKED {
        return !transport_.resolve(owner) || is_broken(owner) ||
               (result = mark(owner, witness.address, witness.key, 1)) != -FI_EAGAIN ||
               Clock::now() > deadline;
    });
    if (result == 0 && owner.usable()) return true;
    if (result != 0) note_break(owner);
    leave(owner, witness.address);
    require_usable(owner);
    report_break(owner);
    return false;
}

bool Witnesses::try_end(Visits::iterator visit) noexcept
{
    const auto [number, address] = visit->first;
    const Peer &owner = transport_.peers().at(number);
    if (!owner.failed() && !is_broken(owner) &&
        mark(owner, address, visit->second.key, 0) == -FI_EAGAIN)
        return false;
    visits_.erase(visit);
    return true;
}

void Witnesses::leave(const Peer &owner, uint64_t address) noexcept
{
    const auto visit = visits_.find({owner.number, address});
    if (visit != visits_.end() && --visit->second.gets == 0 && !try_end(visit))
        transport_.request_retry();
}

bool Witnesses::retry() noexcept
{
    bool is_left = false;
    for (auto next = visits_.begin(); next != visits_.end();) {
        const auto visit = next++;
        if (visit->second.gets == 0 || transport_.peers().at(visit->first.first).failed())
            is_left = !try_end(visit) || is_left;
    }
    return is_left;
}

} // namespace ofishim
