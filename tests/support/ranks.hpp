// Whole runs on threads, so that many layouts can be tried quickly.
#pragma once

#include <string>
#include <vector>

#include "engine/run.hpp"

namespace sluice {

struct RankLayout {
    int hosts = 1;
    int devices = 0;  // with any, they take over the request's telemetry
};

// With the default settings.
Request request_for(Task task, std::vector<std::string> inputs, std::vector<std::string> telemetry = {});
void add_alert(Request& request, const std::string& flag);

Outcome run_on(RankLayout layout, Request request);

// All results and counts as text, to be compared between layouts.
std::string render(Outcome outcome);

}  // namespace sluice
