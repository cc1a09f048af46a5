// Agreement in groups too large to fork. The all-gather plays the other members.
#include "base/group.hpp"

#include <cstring>
#include <malloc.h>

#include "support/unit.h"

namespace {

using namespace ofishim;

size_t heap_in_use()
{
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

// The last member sends `script`, a piece in each call, and the others send zeros.
struct Members {
    explicit Members(int count, std::string last_members_bytes = {})
        : size(count), script(std::move(last_members_bytes))
    {
        script.resize(8192);
    }

    static int allgather(void *user, const void * /*mine*/, void *all, size_t length)
    {
        auto &self = *static_cast<Members *>(user);
        self.most_heap = std::max(self.most_heap, heap_in_use());
        const size_t before_last = length * static_cast<size_t>(self.size - 1);
        std::memset(all, 0, before_last);
        self.sent += self.script.copy(static_cast<char *>(all) + before_last, length, self.sent);
        return 0;
    }
    Group group() { return Group({sizeof(ofishim_group), 0, size, allgather, this}); }

    int size;
    std::string script;
    size_t sent = 0;
    size_t most_heap = 0;
};

constexpr std::array sizes{2, 256, 257, 5000, 100'000, 1 << 20};

// A member that could not allocate would leave the others waiting in the all-gather.
void agreeing_allocates_nothing(void ** /*state*/)
{
    for (const int size : sizes) {
        Members members(size);
        const Group group = members.group();
        const size_t before = heap_in_use();
        group.together([] {});
        assert_int_equal(members.sent, 1);
        assert_int_equal(members.most_heap, before);
    }
}

void the_failed_members_whole_message_arrives(void ** /*state*/)
{
    const std::string message = "begin " + std::string(300, 'x') + " end";
    for (const int size : sizes) {
        Members members(size, static_cast<char>(OFISHIM_ERR_MEMORY) + message);
        assert_fails(members.group().together([] {}), OFISHIM_ERR_MEMORY,
                     "rank " + std::to_string(size - 1) + " failed: " + message);
    }
}

void a_parcel_arrives_with_the_agreement_or_after_it(void ** /*state*/)
{
    using Parcel = std::array<char, 4>;
    for (const int size : sizes) {
        Members members(size, std::string("\0last", 5));
        const Parcel mine{};
        std::vector<Parcel> all(static_cast<size_t>(size), Parcel{'x'});
        members.group().together_and_gather<Parcel>([&] { return std::pair(&mine, &all); });
        assert_int_equal(members.sent, 5);
        assert_memory_equal(all.front().data(), mine.data(), sizeof mine);
        assert_memory_equal(all.back().data(), "last", sizeof mine);
    }
}

void a_group_past_the_limit_is_refused(void ** /*state*/)
{
    assert_fails(Members((1 << 20) + 1).group(), OFISHIM_ERR_ARGUMENT, "1048576");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(agreeing_allocates_nothing),
        cmocka_unit_test(the_failed_members_whole_message_arrives),
        cmocka_unit_test(a_parcel_arrives_with_the_agreement_or_after_it),
        cmocka_unit_test(a_group_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
