// Which collective call this rank last shared with each other. Adding one costs nothing for each
// rank, unless the program takes turns between many groups.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

namespace ofishim::armci {

// Sorted world ranks. They outlive their group, whose last call may still matter.
using Members = std::shared_ptr<const std::vector<int>>;

class CollectiveLog {
public:
    struct Entry {
        uint64_t name = 0; // 0 if there was none.
        std::chrono::steady_clock::time_point ended_at{};
    };

    explicit CollectiveLog(size_t ranks) : older_(ranks) {}

    void add(const Members &members, Entry entry)
    {
        const bool has_everyone = members->size() == older_.size();
        std::erase_if(recent_,
                      [&](const Recent &old) { return has_everyone || old.members == members; });
        if (recent_.size() == most_recent) {
            const Recent &oldest = recent_.front();
            for (const int rank : *oldest.members) older_[static_cast<size_t>(rank)] = oldest.entry;
            recent_.erase(recent_.begin());
        }
        recent_.push_back({members, entry});
    }

    [[nodiscard]] Entry last_with(int rank) const
    {
        for (auto recent = recent_.rbegin(); recent != recent_.rend(); ++recent) {
            if (std::ranges::binary_search(*recent->members, rank)) return recent->entry;
        }
        return older_[static_cast<size_t>(rank)];
    }

private:
    struct Recent {
        Members members;
        Entry entry;
    };
    static constexpr size_t most_recent = 16;

    std::vector<Recent> recent_; // The last call of each group, oldest first.
    std::vector<Entry> older_;   // By rank: what has dropped out of `recent_`.
};

} // namespace ofishim::armci
