/**
 * @file
 * negotiation.h for C++20. It stands apart from ofishim.hpp, because it needs libfabric's headers.
 */
#ifndef OFISHIM_NEGOTIATION_HPP
#define OFISHIM_NEGOTIATION_HPP

#include <ofishim/negotiation.h>
#include <ofishim/owner.hpp>

#include <vector>

namespace ofishim {
inline namespace v1 {

/** The provider that a job has agreed on. What its members return lives as long as it does. */
class Negotiation : public Owner<ofishim_negotiation, ofishim_negotiation_free> {
public:
    /** ofishim_negotiate(). */
    explicit Negotiation(
        const ofishim_negotiation_options &options = sized<ofishim_negotiation_options>(),
        uint32_t header_version = OFISHIM_FI_HEADER_VERSION)
    {
        make(ofishim_negotiate, header_version, &options);
    }
    /** ofishim_negotiation_get(). */
    [[nodiscard]] ofishim_negotiated result() const
    {
        return detail::fetch<ofishim_negotiated>(ofishim_negotiation_get, get());
    }
    /** ofishim_negotiation_get_candidate(), for all of them. */
    [[nodiscard]] std::vector<ofishim_candidate> candidates() const
    {
        std::vector<ofishim_candidate> all(result().candidate_count, sized<ofishim_candidate>());
        for (size_t index = 0; index < all.size(); ++index)
            check(ofishim_negotiation_get_candidate(get(), index, &all[index]));
        return all;
    }
};

} // namespace v1
} // namespace ofishim

#endif
