// An open context: the owner of every layer, in the order that they are built.
#pragma once

#include "onesided/regions.hpp"
#include "runtime/bootstrap.hpp"
#include "runtime/progress_thread.hpp"

#include <mutex>

namespace ofishim {

namespace channel {
class Hub;
}
namespace tagged {
class Messenger;
}

class Context {
public:
    // Collective. `read_options` gives this rank's, or fails for all the group.
    static std::unique_ptr<Context> open(const Group &group,
                                         const std::function<ofishim_options()> &read_options);
    // Collective: once it returns, or fails, no rank needs another.
    void finish();

    Context(const Group &group, Settings settings); // Use open().
    Context(const Context &) = delete;
    Context &operator=(const Context &) = delete;
    ~Context();

    [[nodiscard]] int rank() const noexcept { return group_.rank(); }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] const Settings &settings() const noexcept { return settings_; }
    [[nodiscard]] const Log &log() const noexcept { return log_; }
    [[nodiscard]] const Census &census() const noexcept { return *census_; }
    [[nodiscard]] const Agreement &agreement() const noexcept { return agreement_; }
    [[nodiscard]] Transport &transport() noexcept { return *transport_; }
    [[nodiscard]] Driver &driver() noexcept { return *driver_; }
    [[nodiscard]] Engine &engine() noexcept { return *engine_; }
    [[nodiscard]] tagged::Messenger &messenger() noexcept { return *messenger_; }
    [[nodiscard]] channel::Hub &hub(); // Made at first use.
    [[nodiscard]] channel::Hub *hub_if_made();
    [[nodiscard]] Space &address_space() noexcept { return *address_space_; }
    [[nodiscard]] Imports &imports() noexcept { return *imports_; }
    [[nodiscard]] Belongings &belongings() noexcept { return belongings_; }
    [[nodiscard]] Commons commons() noexcept
    {
        return {*engine_, directory_, *heap_, neighbourhood_, belongings_};
    }
    [[nodiscard]] ofishim_info info() const noexcept;

    // A caller's group, made fit for collective calls on this context.
    [[nodiscard]] Group escorted(Group group) noexcept;

    int add_peer(Address address);
    void remove_peer(int peer);

private:
    void connect(const std::vector<Hello> &hellos, const AddressBook &book);
    void announce() const;

    Group group_;
    Settings settings_;
    Log log_;
    const Library &library_;
    Neighbourhood neighbourhood_;
    std::optional<Census> census_;
    Agreement agreement_;
    std::optional<Transport> transport_;
    std::optional<Driver> driver_;
    std::optional<Engine> engine_;
    std::unique_ptr<tagged::Messenger> messenger_;
    std::mutex hub_mutex_;
    std::unique_ptr<channel::Hub> hub_;
    Directory directory_;
    std::optional<Heap> heap_;
    std::optional<Space> address_space_;
    std::optional<Imports> imports_;
    Belongings belongings_;
    std::optional<ProgressThread> progress_;
};

} // namespace ofishim
