// An endpoint's tables of calls. Each short form of a transfer goes through its *msg form.
#include "fake/atomic.hpp"
#include "fake/endpoint.hpp"
#include "fake/listener.hpp"
#include "fake/name.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

namespace fake {
namespace {

Endpoint &endpoint_of(fid_ep *handle)
{
    return object_of<Endpoint>(&handle->fid);
}

// Private flags: the endpoint's own default flags apply; only a failure is reported.
constexpr uint64_t default_flags = uint64_t{1} << 62;
constexpr uint64_t never_completes = uint64_t{1} << 63;
constexpr uint64_t inject_flags = FI_INJECT | never_completes;

// Posts the operation that `describe` fills in.
template <class Describe>
ssize_t post(fid_ep *handle, Kind kind, fi_addr_t peer, void *context, uint64_t flags,
             Describe describe)
{
    Endpoint &endpoint = endpoint_of(handle);
    const DataCall call(endpoint.domain);
    const bool receives = kind == Kind::receive;
    return fallible(endpoint.profile.provider, receives ? "fi_recv" : "fi_send", [&] {
        if ((flags & default_flags) != 0)
            flags |= receives ? endpoint.info->rx_attr->op_flags : endpoint.info->tx_attr->op_flags;
        Operation operation{.peer = peer, .context = context};
        operation.silent = (flags & never_completes) != 0;
        operation.request.kind = kind;
        operation.request.flags = flags;
        describe(operation);
        return endpoint.post(std::move(operation));
    });
}

void add_buffers(std::vector<Buffer> &buffers, const iovec *pieces, void **descriptors,
                 size_t count)
{
    for (size_t i = 0; i < count; ++i) {
        buffers.push_back({pieces[i].iov_base, pieces[i].iov_len,
                           descriptors != nullptr ? descriptors[i] : nullptr});
    }
}

ssize_t message(fid_ep *handle, Kind kind, const fi_msg_tagged &call, uint64_t flags)
{
    return post(handle, kind, call.addr, call.context, flags, [&](Operation &operation) {
        add_buffers(kind == Kind::send ? operation.sources : operation.sinks, call.msg_iov,
                    call.desc, call.iov_count);
        operation.request.tag = call.tag;
        if (kind == Kind::receive) operation.ignored_tag_bits = call.ignore;
    });
}

ssize_t message(fid_ep *handle, Kind kind, const Buffer &buffer, fi_addr_t peer, uint64_t tag,
                uint64_t ignore, void *context, uint64_t flags)
{
    const iovec piece{buffer.data, buffer.length};
    void *descriptor = buffer.descriptor;
    return message(handle, kind, {&piece, &descriptor, 1, peer, tag, ignore, context, 0}, flags);
}

Buffer source(const void *data, size_t length, void *descriptor = nullptr)
{
    return {const_cast<void *>(data), length, descriptor};
}

template <Kind kind> ssize_t plain_message(fid_ep *handle, const fi_msg *call, uint64_t flags)
{
    return message(handle, kind,
                   {call->msg_iov, call->desc, call->iov_count, call->addr, 0, 0, call->context, 0},
                   flags);
}

template <Kind kind>
ssize_t plain_pieces(fid_ep *handle, const iovec *pieces, void **descriptors, size_t count,
                     fi_addr_t peer, void *context)
{
    return message(handle, kind, {pieces, descriptors, count, peer, 0, 0, context, 0},
                   default_flags);
}

fi_ops_msg message_calls()
{
    auto table = blank_table<fi_ops_msg>();
    table.sendmsg = plain_message<Kind::send>;
    table.recvmsg = plain_message<Kind::receive>;
    table.sendv = plain_pieces<Kind::send>;
    table.recvv = plain_pieces<Kind::receive>;
    table.send = [](fid_ep *handle, const void *data, size_t length, void *descriptor,
                    fi_addr_t peer, void *context) {
        return message(handle, Kind::send, source(data, length, descriptor), peer, 0, 0, context,
                       default_flags);
    };
    table.recv = [](fid_ep *handle, void *data, size_t length, void *descriptor, fi_addr_t peer,
                    void *context) {
        return message(handle, Kind::receive, {data, length, descriptor}, peer, 0, 0, context,
                       default_flags);
    };
    table.inject = [](fid_ep *handle, const void *data, size_t length, fi_addr_t peer) {
        return message(handle, Kind::send, source(data, length), peer, 0, 0, nullptr, inject_flags);
    };
    return table;
}

template <Kind kind>
ssize_t tagged_message(fid_ep *handle, const fi_msg_tagged *call, uint64_t flags)
{
    return message(handle, kind, *call, flags | FI_TAGGED);
}

fi_ops_tagged tagged_calls()
{
    auto table = blank_table<fi_ops_tagged>();
    table.sendmsg = tagged_message<Kind::send>;
    table.recvmsg = tagged_message<Kind::receive>;
    table.sendv = [](fid_ep *handle, const iovec *pieces, void **descriptors, size_t count,
                     fi_addr_t peer, uint64_t tag, void *context) {
        return message(handle, Kind::send, {pieces, descriptors, count, peer, tag, 0, context, 0},
                       default_flags | FI_TAGGED);
    };
    table.send = [](fid_ep *handle, const void *data, size_t length, void *descriptor,
                    fi_addr_t peer, uint64_t tag, void *context) {
        return message(handle, Kind::send, source(data, length, descriptor), peer, tag, 0, context,
                       default_flags | FI_TAGGED);
    };
    table.recv = [](fid_ep *handle, void *data, size_t length, void *descriptor, fi_addr_t peer,
                    uint64_t tag, uint64_t ignore, void *context) {
        return message(handle, Kind::receive, {data, length, descriptor}, peer, tag, ignore,
                       context, default_flags | FI_TAGGED);
    };
    table.inject = [](fid_ep *handle, const void *data, size_t length, fi_addr_t peer,
                      uint64_t tag) {
        return message(handle, Kind::send, source(data, length), peer, tag, 0, nullptr,
                       inject_flags | FI_TAGGED);
    };
    return table;
}

template <Kind kind> ssize_t transfer(fid_ep *handle, const fi_msg_rma *call, uint64_t flags)
{
    require(call->rma_iov_count == 1, "a transfer has more remote pieces than rma_iov_limit");
    return post(handle, kind, call->addr, call->context, flags, [&](Operation &operation) {
        add_buffers(kind == Kind::write ? operation.sources : operation.sinks, call->msg_iov,
                    call->desc, call->iov_count);
        operation.request.address = call->rma_iov->addr;
        operation.request.key = call->rma_iov->key;
        operation.remote_length = call->rma_iov->len;
    });
}

template <Kind kind, uint64_t flags, class Data>
ssize_t simple_transfer(fid_ep *handle, Data *data, size_t length, void *descriptor, fi_addr_t peer,
                        uint64_t address, uint64_t key, void *context)
{
    const iovec piece{const_cast<void *>(data), length};
    const fi_rma_iov place{address, length, key};
    const fi_msg_rma call{&piece, &descriptor, 1, peer, &place, 1, context, 0};
    return transfer<kind>(handle, &call, flags);
}

fi_ops_rma transfer_calls()
{
    auto table = blank_table<fi_ops_rma>();
    table.writemsg = transfer<Kind::write>;
    table.readmsg = transfer<Kind::read>;
    table.write = simple_transfer<Kind::write, default_flags>;
    table.read = simple_transfer<Kind::read, default_flags>;
    table.inject = [](fid_ep *handle, const void *data, size_t length, fi_addr_t peer,
                      uint64_t address, uint64_t key) {
        return simple_transfer<Kind::write, inject_flags>(handle, data, length, nullptr, peer,
                                                          address, key, nullptr);
    };
    return table;
}

// One array of an atomic call; absent when `pieces` is null.
struct Elements {
    const fi_ioc *pieces = nullptr;
    void **descriptors = nullptr;
    size_t count = 0;
};

ssize_t atomic(fid_ep *handle, const fi_msg_atomic &call, Elements compare, Elements result,
               uint64_t flags)
{
    require(call.rma_iov_count == 1, "an atomic has more remote pieces than rma_iov_limit");
    const Kind kind = compare.pieces != nullptr  ? Kind::compare
                      : result.pieces != nullptr ? Kind::fetch
                                                 : Kind::atomic;
    const size_t size = element_size(call.datatype);
    const auto add = [&](std::vector<Buffer> &buffers, Elements elements) {
        for (size_t i = 0; i < elements.count; ++i) {
            buffers.push_back(
                {elements.pieces[i].addr, elements.pieces[i].count * size,
                 elements.descriptors != nullptr ? elements.descriptors[i] : nullptr});
        }
    };
    return post(handle, kind, call.addr, call.context, flags, [&](Operation &operation) {
        if (call.op != FI_ATOMIC_READ)
            add(operation.sources, {call.msg_iov, call.desc, call.iov_count});
        add(operation.sources, compare);
        add(operation.sinks, result);
        operation.request.address = call.rma_iov->addr;
        operation.request.key = call.rma_iov->key;
        operation.request.datatype = call.datatype;
        operation.request.op = call.op;
        operation.remote_length = call.rma_iov->count * size;
    });
}

ssize_t simple_atomic(fid_ep *handle, const void *operand, size_t count, void *descriptor,
                      const void *compare, void *compare_descriptor, void *result,
                      void *result_descriptor, fi_addr_t peer, uint64_t address, uint64_t key,
                      fi_datatype type, fi_op op, void *context)
{
    const fi_ioc operands{const_cast<void *>(operand), count};
    const fi_ioc compares{const_cast<void *>(compare), count};
    const fi_ioc results{result, count};
    const fi_rma_ioc place{address, count, key};
    return atomic(handle, {&operands, &descriptor, 1, peer, &place, 1, type, op, context, 0},
                  compare != nullptr ? Elements{&compares, &compare_descriptor, 1} : Elements{},
                  result != nullptr ? Elements{&results, &result_descriptor, 1} : Elements{},
                  default_flags);
}

template <Kind kind> int atomic_valid(fid_ep *handle, fi_datatype type, fi_op op, size_t *count)
{
    const Endpoint &endpoint = endpoint_of(handle);
    require((endpoint.info->caps & FI_ATOMIC) != 0,
            "atomics were asked about on an endpoint that has none");
    *count = atomic_limit(endpoint.profile, kind, type, op);
    return *count > 0 ? 0 : -FI_EOPNOTSUPP;
}

fi_ops_atomic atomic_calls()
{
    auto table = blank_table<fi_ops_atomic>();
    table.writemsg = [](fid_ep *handle, const fi_msg_atomic *call, uint64_t flags) {
        return atomic(handle, *call, {}, {}, flags);
    };
    table.readwritemsg = [](fid_ep *handle, const fi_msg_atomic *call, fi_ioc *results,
                            void **descriptors, size_t count, uint64_t flags) {
        return atomic(handle, *call, {}, {results, descriptors, count}, flags);
    };
    table.compwritemsg = [](fid_ep *handle, const fi_msg_atomic *call, const fi_ioc *compares,
                            void **compare_descriptors, size_t compare_count, fi_ioc *results,
                            void **result_descriptors, size_t result_count, uint64_t flags) {
        return atomic(handle, *call, {compares, compare_descriptors, compare_count},
                      {results, result_descriptors, result_count}, flags);
    };
    table.write = [](fid_ep *handle, const void *operand, size_t count, void *descriptor,
                     auto... rest) {
        return simple_atomic(handle, operand, count, descriptor, nullptr, nullptr, nullptr, nullptr,
                             rest...);
    };
    table.readwrite = [](fid_ep *handle, const void *operand, size_t count, void *descriptor,
                         auto... rest) {
        return simple_atomic(handle, operand, count, descriptor, nullptr, nullptr, rest...);
    };
    table.compwrite = simple_atomic;
    table.writevalid = atomic_valid<Kind::atomic>;
    table.readwritevalid = atomic_valid<Kind::fetch>;
    table.compwritevalid = atomic_valid<Kind::compare>;
    return table;
}

template <class Body> int on_endpoint(fid *handle, std::string_view call, Body body)
{
    auto &endpoint = object_of<Endpoint>(handle);
    return fallible(endpoint.profile.provider, call, [&] { return body(endpoint); });
}

fi_ops_cm connection_calls()
{
    auto table = blank_table<fi_ops_cm>();
    table.getname = [](fid *handle, void *buffer, size_t *length) {
        return on_endpoint(handle, "fi_getname",
                           [&](Endpoint &self) { return give_name(self.name, buffer, length); });
    };
    table.getpeer = [](fid_ep *handle, void *buffer, size_t *length) {
        return on_endpoint(&handle->fid, "fi_getpeer", [&](Endpoint &self) {
            return give_name(self.peer_name, buffer, length);
        });
    };
    table.connect = [](fid_ep *handle, const void *address, const void *data, size_t length) {
        return on_endpoint(&handle->fid, "fi_connect", [&](Endpoint &self) {
            return self.connect(address, connection_data(data, length));
        });
    };
    table.accept = [](fid_ep *handle, const void *data, size_t length) {
        return on_endpoint(&handle->fid, "fi_accept", [&](Endpoint &self) {
            return self.accept(connection_data(data, length));
        });
    };
    table.shutdown = [](fid_ep *handle, uint64_t /*flags*/) {
        const Lock lock(state_lock());
        endpoint_of(handle).shut_down();
        return 0;
    };
    return table;
}

fi_ops_ep general_calls()
{
    auto table = blank_table<fi_ops_ep>();
    table.cancel = [](fid *handle, void *context) {
        auto &endpoint = object_of<Endpoint>(handle);
        const DataCall call(endpoint.domain);
        const Lock lock(state_lock());
        return endpoint.cancel(context);
    };
    table.getopt = [](fid *handle, int /*level*/, int option, void *value, size_t *length) {
        return give_option(object_of<Endpoint>(handle).profile, option, value, length);
    };
    table.setopt = [](fid *, int, int, const void *, size_t) { return -FI_ENOPROTOOPT; };
    return table;
}

} // namespace

void Endpoint::install_calls()
{
    static fi_ops_ep general = general_calls();
    static fi_ops_cm connections = connection_calls();
    static fi_ops_msg messages = message_calls();
    static fi_ops_tagged tagged_messages = tagged_calls();
    static fi_ops_rma transfers = transfer_calls();
    static fi_ops_atomic atomics = atomic_calls();
    ops = &general;
    cm = &connections;
    msg = &messages;
    tagged = &tagged_messages;
    rma = &transfers;
    atomic = &atomics;
}

} // namespace fake
