#include "dropin/mpi/datatype.hpp"

#include "base/mutex.hpp"
#include "dropin/mpi/decoding.hpp"
#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/predefined.hpp"

namespace ofishim::mpi {
namespace {

// Programs such as ARMCI-MPI make a type for each call, mostly like one that they have just freed.
// The one that was used longest ago gives way, so those of the current call stay.
class RecentTypes {
public:
    RecentTypes()
    {
        int level = 0;
        PMPI_Query_thread(&level);
        // Another thread could displace a type that is in use.
        if (level != MPI_THREAD_MULTIPLE) entries_.resize(16);
    }

    const Datatype *find(const Recipe &recipe) noexcept
    {
        const Recipe::Numbers signature = recipe.signature();
        if (signature.empty()) return nullptr;
        for (Entry &entry : entries_) {
            if (!std::ranges::equal(entry.signature, signature)) continue;
            entry.used = ++uses_;
            return &entry.type;
        }
        return nullptr;
    }

    void add(const Recipe &recipe, const Datatype &type)
    {
        constexpr size_t longest = 1024;
        const Recipe::Numbers signature = recipe.signature();
        if (entries_.empty() || signature.empty() ||
            signature.size() + type.runs.repeated(1, 0).run_count > longest)
            return;
        Entry &oldest = *std::ranges::min_element(entries_, {}, &Entry::used);
        oldest.signature.clear();
        oldest.type = type;
        oldest.signature.assign(signature.begin(), signature.end());
        oldest.used = ++uses_;
    }

private:
    struct Entry {
        std::vector<int64_t> signature;
        Datatype type;
        uint64_t used = 0;
    };

    std::vector<Entry> entries_;
    uint64_t uses_ = 0;
};

int forget_datatype(MPI_Datatype /*handle*/, int /*key*/, void *type, void * /*unused*/)
{
    delete static_cast<Datatype *>(type);
    return MPI_SUCCESS;
}

const Datatype &kept_or_decoded(MPI_Datatype handle)
{
    static const int key = [] {
        int made = MPI_KEYVAL_INVALID;
        check_mpi(PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget_datatype, &made, nullptr));
        return made;
    }();
    // Setting it twice would delete what another thread is using.
    static Mutex mutex;
    const Lock lock(mutex);
    Datatype *type = nullptr;
    int found = 0;
    check_mpi(PMPI_Type_get_attr(handle, key, static_cast<void *>(&type), &found));
    if (found != 0) return *type;
    Recipe recipe(handle);
    static auto &recent = *new RecentTypes; // Exit handlers may use MPI.
    static unsigned finds = 0;
    const Datatype *alike = recent.find(recipe);
    // A type that lasts should get its attribute all the same, which is faster than its recipe.
    if (alike != nullptr && ++finds % 31 != 0) return *alike;
    auto decoded = std::make_unique<Datatype>(alike != nullptr ? *alike : decode(handle, recipe));
    if (alike == nullptr) recent.add(recipe, *decoded);
    check_mpi(PMPI_Type_set_attr(handle, key, decoded.get()));
    return *decoded.release();
}

} // namespace

const Datatype &Datatype::of(MPI_Datatype handle)
{
    if (const Datatype *common = predefined->find(handle)) [[likely]]
        return *common;
    if (handle == MPI_DATATYPE_NULL || handle == MPI_Datatype{})
        fail(MPI_ERR_TYPE, "the datatype is null");
    return kept_or_decoded(handle);
}

} // namespace ofishim::mpi
