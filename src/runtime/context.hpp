// An open context: the owner of every layer, in the order that they are built.
#pragma once

#include "base/process_descriptors.hpp"
#include "progress/thread.hpp"
#include "rma/regions.hpp"
#include "runtime/bootstrap.hpp"
#include "runtime/provider_report.hpp"
#include "runtime/status_file.hpp"

namespace ofishim {

namespace channel {
class Manager;
}
namespace tagged {
class Messenger;
}

class Statistics;
class Watchdog;

class Context {
public:
    // Collective. `read_options` gives this rank's, or fails for all the group.
    static std::unique_ptr<Context> open(const Group &group,
                                         const std::function<ofishim_options()> &read_options);
    // Collective: once it returns, or fails, no rank needs another.
    void finish();

    Context(const Group &group, Settings settings); // Use open().
    ~Context();

    [[nodiscard]] int rank() const noexcept { return group_.rank(); }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] const Settings &settings() const noexcept { return settings_; }
    [[nodiscard]] const Log &log() const noexcept { return log_; }
    [[nodiscard]] StatusRecord &status() const noexcept { return status_.record(); }
    [[nodiscard]] const JobLayout &layout() const noexcept { return *layout_; }
    [[nodiscard]] const Agreement &agreement() const noexcept { return agreement_; }
    [[nodiscard]] Transport &transport() noexcept { return *transport_; }
    [[nodiscard]] Engine &engine() noexcept { return *engine_; }
    [[nodiscard]] device::Devices &devices() noexcept { return engine_->devices(); }
    [[nodiscard]] tagged::Messenger &messenger() noexcept { return *messenger_; }
    [[nodiscard]] channel::Manager &channels(); // Made at first use.
    [[nodiscard]] channel::Manager *channels_if_made();
    [[nodiscard]] TargetMap &address_space() noexcept { return *address_space_; }
    [[nodiscard]] Imports &imports() noexcept { return *imports_; }
    [[nodiscard]] HandleRegistry &handles() noexcept { return handles_; }
    [[nodiscard]] WindowServices services() noexcept
    {
        return {*engine_, directory_, *heap_, *local_ranks_, handles_, *teams_};
    }
    [[nodiscard]] collective::TeamServices &team_services() noexcept { return *teams_; }
    [[nodiscard]] ofishim_job_info job_info() const noexcept;
    // Of the provider in use, or ProviderReport::none.
    [[nodiscard]] const ProviderReport &provider() const noexcept { return provider_; }
    // Likewise, but in a job that uses none, these load libfabric to see which would be chosen.
    [[nodiscard]] const ProviderReport &available_provider();
    [[nodiscard]] ofishim_info info();

    // A caller's group, made fit for collective calls on this context.
    [[nodiscard]] Group with_progress(Group group) noexcept;

    void save_statistics();

    int add_peer(Address address);
    void remove_peer(int number);

private:
    FileServer::Address join_host(uint64_t token, std::optional<LocalRanks::Founder> founder);
    bool share_memory(const std::vector<Hello> &hellos);
    void connect(std::vector<Address> addresses);
    void lay_rails();
    void announce();
    int allgather(const ofishim_group &members, const void *mine, void *all, size_t length);

    StandardDescriptorGuard standard_descriptors_;
    Group group_;
    Settings settings_;
    Log log_;
    StatusFile status_;
    std::optional<JobLayout> layout_;
    std::optional<LocalRanks> local_ranks_;
    std::vector<bool> hosts_sharing_; // Whether its ranks all reach each other's memory.
    // Null, and `agreement_` empty, in a job that needs no provider.
    const Library *library_ = nullptr;
    Agreement agreement_;
    ProviderReport provider_;
    Mutex survey_mutex_;
    std::optional<ProviderReport> survey_ GUARDED_BY(survey_mutex_);
    std::optional<Transport> transport_;
    std::optional<Heap> heap_;
    std::optional<Engine> engine_;
    std::unique_ptr<tagged::Messenger> messenger_;
    std::unique_ptr<Watchdog> watchdog_;
    Mutex channels_mutex_;
    std::unique_ptr<channel::Manager> channels_ GUARDED_BY(channels_mutex_);
    Directory directory_;
    std::unique_ptr<collective::TeamServices> teams_;
    std::optional<TargetMap> address_space_;
    std::optional<Imports> imports_;
    HandleRegistry handles_;
    std::optional<ProgressThread> thread_;
    bool is_open_ = false;                   // All ranks have made the layers above.
    std::unique_ptr<Statistics> statistics_; // Null unless some rank wants them.
};

} // namespace ofishim
