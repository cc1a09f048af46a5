// A task runtime's parcel port. Small parcels travel inside their message. A large one is only
// announced: its sender registers it, and the receiver reads it and then acknowledges.
//
//   parcels serve COUNT     prints its address, and takes parcels until COUNT senders are done
//   parcels send ADDRESS
#include <ofishim/ofishim.hpp>

#include <array>
#include <cstdio>
#include <cstring>
#include <numeric>
#include <vector>

namespace {

// The top byte of a tag is the kind of message, and the rest the parcel's number.
enum Kind : uint64_t { inline_parcel, large_parcel, acknowledgement, goodbye };
constexpr unsigned kind_shift = 56;
constexpr uint64_t number_mask = (uint64_t{1} << kind_shift) - 1;
constexpr size_t inline_words = 1024;

uint64_t tag_of(Kind kind, uint64_t number)
{
    return kind << kind_shift | number;
}

std::vector<uint64_t> make_parcel(uint64_t number)
{
    std::vector<uint64_t> words(size_t{1} << number);
    std::iota(words.begin(), words.end(), number);
    return words;
}

void send(const ofishim::Address &server)
{
    ofishim::Context context;
    const int peer = context.add_peer(server);
    for (uint64_t number = 0; number <= 18; ++number) {
        std::vector<uint64_t> parcel = make_parcel(number);
        if (parcel.size() <= inline_words) {
            context.send(peer, tag_of(inline_parcel, number), parcel);
            continue;
        }
        const ofishim::Region region(context, std::as_writable_bytes(std::span(parcel)));
        context.send(peer, tag_of(large_parcel, number), region.key().bytes);
        context.receive(peer, tag_of(acknowledgement, number), std::span<char>());
    }
    context.send(peer, tag_of(goodbye, 0), std::span<char>());
    context.close();
}

void serve(int senders)
{
    ofishim::Context context;
    std::printf("%s\n", context.address().text().c_str());
    std::fflush(stdout);

    std::array<int, 2> counts{};
    while (senders > 0) {
        std::vector<uint64_t> parcel(inline_words);
        const ofishim_envelope from = context.receive(OFISHIM_ANY_PEER, 0, parcel, OFISHIM_ANY_TAG);
        const uint64_t kind = from.tag >> kind_shift;
        const uint64_t number = from.tag & number_mask;
        if (kind == inline_parcel) {
            parcel.resize(from.length / sizeof parcel[0]);
        } else if (kind == large_parcel) {
            ofishim_key key;
            std::memcpy(&key, parcel.data(), sizeof key);
            const ofishim_key_info region = context.import_key(key);
            parcel.resize(region.length / sizeof parcel[0]);
            context.address_space().read(region.peer, region.address, parcel);
            context.forget_key(key);
            context.send(from.peer, tag_of(acknowledgement, number), std::span<char>());
        } else {
            --senders;
            continue;
        }
        if (parcel != make_parcel(number)) throw std::runtime_error("a parcel is damaged");
        ++counts.at(kind);
    }
    std::printf("%d inline and %d large parcels, all intact\n", counts[0], counts[1]);
}

} // namespace

int main(int argc, char **argv)
try {
    const std::string role = argc == 3 ? argv[1] : "";
    if (role == "serve") {
        serve(std::stoi(argv[2]));
    } else if (role == "send") {
        send(ofishim::Address(argv[2]));
    } else {
        throw std::runtime_error("usage: parcels serve COUNT | parcels send ADDRESS");
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
