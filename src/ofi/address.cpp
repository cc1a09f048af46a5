// The bytes are a version, an endpoint, the token, a second endpoint and zeros. An endpoint is a
// family, a length and a body. Numbers are big-endian, so that the bytes sort as the values do.
#include "ofi/address.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>
#include <arpa/inet.h>
#include <array>
#include <charconv>
#include <cinttypes>
#include <cstring>
#include <endian.h>
#include <netinet/in.h>
#include <span>

namespace ofishim {
namespace {

using Bytes = std::vector<std::byte>;
using View = std::span<const std::byte>;

constexpr uint8_t version = 1;
enum class Family : uint8_t { none, ipv4, ipv6, opaque };
constexpr std::string_view opaque_prefix = "opaque:";

struct Name {
    uint32_t format = FI_FORMAT_UNSPEC;
    Bytes bytes;
};

template <class T> void append(Bytes &bytes, const T &value)
{
    const View view = std::as_bytes(std::span(&value, 1));
    for (const std::byte byte : view) bytes.push_back(byte);
}

template <class T> Name socket_name(uint32_t format, const T &socket)
{
    Name name{format, {}};
    append(name.bytes, socket);
    return name;
}

[[noreturn]] void reject(const char *cause)
{
    fail(OFISHIM_ERR_ARGUMENT, "not an address: %s", cause);
}

View take(View &rest, size_t length)
{
    if (length > rest.size()) reject("it is cut short");
    const View front = rest.first(length);
    rest = rest.subspan(length);
    return front;
}

template <class T> T take(View &rest)
{
    T value{};
    std::memcpy(&value, take(rest, sizeof value).data(), sizeof value);
    return value;
}

Family family_of(uint32_t format, View name)
{
    if (name.empty()) return Family::none;
    // verbs in libfabric 1.17 gives the IP address of an accepted connection as FI_SOCKADDR_IB.
    const bool ip = format >= FI_SOCKADDR && format <= FI_SOCKADDR_IB;
    if (!ip || name.size() < sizeof(sockaddr_in)) return Family::opaque;
    const size_t length = name.size();
    const auto family = take<sa_family_t>(name);
    if (family == AF_INET) return Family::ipv4;
    return family == AF_INET6 && length >= sizeof(sockaddr_in6) ? Family::ipv6 : Family::opaque;
}

// Leaves out a socket address's padding and flow label, which equal addresses need not share.
Bytes body_of(uint32_t format, View name)
{
    Bytes body;
    switch (family_of(format, name)) {
    case Family::none: break;
    case Family::ipv4: {
        const auto socket = take<sockaddr_in>(name);
        append(body, socket.sin_addr);
        append(body, socket.sin_port);
        break;
    }
    case Family::ipv6: {
        const auto socket = take<sockaddr_in6>(name);
        append(body, socket.sin6_addr);
        append(body, socket.sin6_port);
        append(body, htobe32(socket.sin6_scope_id));
        break;
    }
    case Family::opaque:
        append(body, htobe32(format));
        body.insert(body.end(), name.begin(), name.end());
        break;
    }
    return body;
}

Name name_from(Family family, View body)
{
    switch (family) {
    case Family::none: return {};
    case Family::ipv4: {
        sockaddr_in socket{};
        socket.sin_family = AF_INET;
        socket.sin_addr = take<in_addr>(body);
        socket.sin_port = take<in_port_t>(body);
        return socket_name(FI_SOCKADDR_IN, socket);
    }
    case Family::ipv6: {
        sockaddr_in6 socket{};
        socket.sin6_family = AF_INET6;
        socket.sin6_addr = take<in6_addr>(body);
        socket.sin6_port = take<in_port_t>(body);
        socket.sin6_scope_id = be32toh(take<uint32_t>(body));
        return socket_name(FI_SOCKADDR_IN6, socket);
    }
    case Family::opaque: {
        const uint32_t format = be32toh(take<uint32_t>(body));
        if (body.empty()) reject("it names no endpoint");
        // Providers read such a name up to its null.
        if (format == FI_ADDR_STR && std::ranges::count(body, std::byte{0}) == 0)
            reject("its name has no end");
        return {format, Bytes(body.begin(), body.end())};
    }
    }
    reject("its family is unknown");
}

void append_endpoint(Bytes &bytes, uint32_t format, View name)
{
    const Bytes body = body_of(format, name);
    append(bytes, family_of(format, name));
    append(bytes, static_cast<uint8_t>(body.size()));
    bytes.insert(bytes.end(), body.begin(), body.end());
}

Name take_endpoint(View &rest)
{
    const auto family = take<Family>(rest);
    const auto length = take<uint8_t>(rest);
    return name_from(family, take(rest, length));
}

std::string endpoint_text(uint32_t name_format, View name)
{
    std::array<char, INET6_ADDRSTRLEN> host{};
    const Family family = family_of(name_format, name);
    if (family == Family::ipv4) {
        const auto socket = take<sockaddr_in>(name);
        inet_ntop(AF_INET, &socket.sin_addr, host.data(), host.size());
        return format("%s:%u", host.data(), be16toh(socket.sin_port));
    }
    if (family == Family::ipv6) {
        const auto socket = take<sockaddr_in6>(name);
        inet_ntop(AF_INET6, &socket.sin6_addr, host.data(), host.size());
        const std::string zone = socket.sin6_scope_id ? format("%%%u", socket.sin6_scope_id) : "";
        return format("[%s%s]:%u", host.data(), zone.c_str(), be16toh(socket.sin6_port));
    }
    std::string text(opaque_prefix);
    for (const std::byte byte : body_of(name_format, name))
        text += format("%02x", std::to_integer<unsigned>(byte));
    return text;
}

template <class T> T parse_number(std::string_view text, int base, const char *error_text)
{
    T value{};
    const char *end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value, base);
    if (result.ec != std::errc() || result.ptr != end) reject(error_text);
    return value;
}

// Removes what follows the first `mark` from `text`, and returns it; its data is null without one.
std::string_view cut(std::string_view &text, char mark)
{
    const size_t at = text.find(mark);
    if (at == std::string_view::npos) return {};
    const std::string_view tail = text.substr(at + 1);
    text = text.substr(0, at);
    return tail;
}

Name parse_opaque(std::string_view digits)
{
    const char *error_text = "pairs of hexadecimal digits must follow \"opaque:\"";
    if (digits.size() % 2 != 0) reject(error_text);
    Bytes body;
    for (size_t at = 0; at < digits.size(); at += 2)
        append(body, parse_number<uint8_t>(digits.substr(at, 2), 16, error_text));
    return name_from(Family::opaque, body);
}

Name parse_endpoint(std::string_view text)
{
    if (text.starts_with(opaque_prefix)) return parse_opaque(text.substr(opaque_prefix.size()));
    const size_t colon = text.rfind(':');
    if (colon == std::string_view::npos || text.ends_with(']'))
        reject("it has no port; write 192.0.2.1:7000, [2001:db8::1]:7000 or opaque:HEX");
    std::string_view host = text.substr(0, colon);
    const uint16_t port = htobe16(
        parse_number<uint16_t>(text.substr(colon + 1), 10, "the port must be from 0 to 65535"));

    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
        sockaddr_in6 socket{};
        socket.sin6_family = AF_INET6;
        socket.sin6_port = port;
        if (const std::string_view zone = cut(host, '%'); zone.data() != nullptr)
            socket.sin6_scope_id =
                parse_number<uint32_t>(zone, 10, "the zone must be an interface's number");
        if (inet_pton(AF_INET6, std::string(host).c_str(), &socket.sin6_addr) != 1)
            reject("the host in brackets is not an IPv6 address");
        return socket_name(FI_SOCKADDR_IN6, socket);
    }
    sockaddr_in socket{};
    socket.sin_family = AF_INET;
    socket.sin_port = port;
    if (host.find(':') != std::string_view::npos)
        reject("an IPv6 host goes in brackets, as in [2001:db8::1]:7000");
    if (inet_pton(AF_INET, std::string(host).c_str(), &socket.sin_addr) != 1)
        reject("the host is not a numeric IPv4 address, and names are not resolved");
    return socket_name(FI_SOCKADDR_IN, socket);
}

} // namespace

ofishim_address encode(const Address &address)
{
    if (address.name.empty()) reject("it names no endpoint");
    Bytes bytes;
    append(bytes, version);
    append_endpoint(bytes, address.format, address.name);
    append(bytes, htobe64(address.token));
    append_endpoint(bytes, address.format, address.atomics_name);

    ofishim_address encoded{};
    if (bytes.size() > sizeof encoded.bytes)
        fail(OFISHIM_ERR_ARGUMENT, "the address needs %zu bytes, and the limit is %zu",
             bytes.size(), sizeof encoded.bytes);
    std::memcpy(encoded.bytes, bytes.data(), bytes.size());
    return encoded;
}

Address decode(const ofishim_address &bytes)
{
    View rest = std::as_bytes(std::span(bytes.bytes));
    if (take<uint8_t>(rest) != version) reject("it was never set, or is from a newer release");
    Name first = take_endpoint(rest);
    const uint64_t token = be64toh(take<uint64_t>(rest));
    Address address{first.format, token, std::move(first.bytes), take_endpoint(rest).bytes};
    if (std::memcmp(encode(address).bytes, bytes.bytes, sizeof bytes.bytes) != 0)
        reject("its bytes are damaged");
    return address;
}

Address parse_address(std::string_view text)
{
    constexpr std::string_view space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    text = text.substr(0, text.find_last_not_of(space) + 1);
    if (text.empty()) reject("the text is empty");
    if (text.size() >= OFISHIM_ADDRESS_TEXT_SIZE) reject("the text is too long");

    const std::string_view second = cut(text, '+');
    const std::string_view token = cut(text, '/');
    Name first = parse_endpoint(text);
    Address address{first.format, 0, std::move(first.bytes), {}};
    if (token.data() != nullptr) {
        const char *error_text = "the token after \"/\" must be 16 hexadecimal digits";
        if (token.size() != 2 * sizeof address.token) reject(error_text);
        address.token = parse_number<uint64_t>(token, 16, error_text);
    }
    if (second.data() != nullptr) address.atomics_name = parse_endpoint(second).bytes;
    return decode(encode(address));
}

std::optional<Address> name_of(fid &endpoint, uint32_t format)
{
    Address address{format, 0, std::vector<std::byte>(128), {}};
    size_t length = address.name.size();
    if (fi_getname(&endpoint, address.name.data(), &length) != 0 || length == 0)
        return std::nullopt;
    address.name.resize(length);
    return address;
}

bool is_ip(const Address &address)
{
    const Family family = family_of(address.format, address.name);
    return family == Family::ipv4 || family == Family::ipv6;
}

std::string to_text(const Address &address)
{
    return endpoint_text(address.format, address.name);
}

std::string to_text_with_token(const Address &address)
{
    std::string text = to_text(address);
    if (address.token != 0) text += format("/%016" PRIx64, address.token);
    if (!address.atomics_name.empty())
        text += "+" + endpoint_text(address.format, address.atomics_name);
    return text;
}

} // namespace ofishim
