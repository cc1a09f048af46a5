#include "fake/name.hpp"

#include "base/random.hpp"
#include "fake/contract.hpp"
#include "fake/port.hpp"

#include <netinet/in.h>

namespace fake {
namespace {

// Both families keep their family and port where IPv4 does.
sockaddr_in head_of(std::string_view name)
{
    sockaddr_in head{};
    name.copy(reinterpret_cast<char *>(&head), sizeof head);
    return head;
}

} // namespace

uint64_t label_of(const Profile &profile, std::string_view name)
{
    const std::hash<std::string_view> hash;
    const uint64_t kind = hash(profile.provider) ^ (hash(profile.fabric) << 1);
    if (profile.name_size != 0) return kind ^ hash(name);
    const sockaddr_in head = head_of(name);
    if (head.sin_family != AF_INET && head.sin_family != AF_INET6) return no_label;
    return kind ^ head.sin_port;
}

std::string claim_name(Port &port, const Profile &profile, const fi_info &info)
{
    std::string name(profile.name_size, '\0');
    if (name.empty()) {
        require(info.src_addr != nullptr, "the source address that fi_getinfo gave is missing");
        name.assign(static_cast<const char *>(info.src_addr), info.src_addrlen);
        if (head_of(name).sin_port != 0) return port.listen(label_of(profile, name)) ? name : "";
    }
    do {
        if (profile.name_size != 0) {
            for (char &byte : name) byte = static_cast<char>(ofishim::random_token());
        } else {
            const uint16_t number =
                htons(static_cast<uint16_t>(20000 + ofishim::random_token() % 40000));
            std::memcpy(&name[offsetof(sockaddr_in, sin_port)], &number, sizeof number);
        }
    } while (!port.listen(label_of(profile, name)));
    return name;
}

int give_name(const std::string &name, void *buffer, size_t *length)
{
    require(!name.empty(), "an address was asked for before there was one");
    const size_t room = std::exchange(*length, name.size());
    if (room > 0) name.copy(static_cast<char *>(buffer), room);
    return room < name.size() ? -FI_ETOOSMALL : 0;
}

} // namespace fake
