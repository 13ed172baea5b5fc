// The tests that a job must pass before any alert sees it, in their order.
#pragma once

#include "engine/request.hpp"

namespace sluice {

struct RunTests {
    explicit RunTests(const RunSpec& spec);

    std::vector<const Test*> all() const;

    Test in_window, is_placed, is_sound, has_run, has_user;
    std::vector<Test> filters;  // after `is_placed`
    Test is_related;            // not a test to pass: it picks the attempts for `RelatedAttempts`
};

}  // namespace sluice
