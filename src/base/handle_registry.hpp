// Owns the objects that a context has handed out as handles, so that closing it frees them all.
#pragma once

#include "base/mutex.hpp"

#include <memory>
#include <unordered_map>

namespace ofishim {

class HandleRegistry {
public:
    template <class Object, class... Arguments> Object &make(Arguments &&...arguments)
    {
        auto object = std::make_shared<Object>(std::forward<Arguments>(arguments)...);
        const Lock lock(mutex_);
        objects_.emplace(object.get(), object);
        return *object;
    }

    // Its destructor runs outside our lock. Ignores null.
    void destroy(const void *object) noexcept
    {
        decltype(objects_)::node_type taken;
        const Lock lock(mutex_);
        taken = objects_.extract(object);
    }

private:
    Mutex mutex_;
    std::unordered_map<const void *, std::shared_ptr<void>> objects_ GUARDED_BY(mutex_);
};

} // namespace ofishim
