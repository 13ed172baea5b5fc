// Whose a Kubernetes pod is, by a section's keys. A pod is named "namespace/name". Without a match it is nobody's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/section.hpp"

namespace sluice {

class PodOwners {
public:
    explicit PodOwners(const Section& section);

    bool is_excluded(const std::string& pod) const;
    std::string user_of(const std::string& pod) const;

private:
    std::vector<std::string> excluded_;
    std::vector<std::string> patterns_;
    std::map<std::string, std::string, std::less<>> users_;
};

// Empty if the names are not ones that Kubernetes allows, and so not safe to paste.
std::string delete_command(const std::string& pod);

}  // namespace sluice
