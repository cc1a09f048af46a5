// A completion queue. It reports in random order, except for connected endpoints.
#pragma once

#include "fake/bell.hpp"
#include "fake/domain.hpp"
#include "fake/operation.hpp"

#include <deque>

namespace fake {

class CompletionQueue : public fid_cq, public Object {
public:
    using Handle = fid_cq;
    static constexpr size_t fid_class = FI_CLASS_CQ;

    CompletionQueue(Domain &domain, const fi_cq_attr &attributes, void *context);

    int control(int command, void *argument) { return bell.control(command, argument); }
    bool try_wait();

    void attach(Endpoint &endpoint);
    // Drops what the endpoint has not had read.
    void detach(Endpoint &endpoint);
    void push(OperationPtr operation);

    const Profile &profile;
    Bell bell;

private:
    ssize_t read(void *entries, size_t count);
    ssize_t read_error(fi_cq_err_entry &entry);
    OperationPtr take();

    Domain &domain_;
    const size_t capacity_;
    const size_t entry_size_;
    std::vector<Endpoint *> endpoints_;
    std::deque<OperationPtr> ready_;
};

} // namespace fake
