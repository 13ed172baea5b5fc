#include "alerts/gpu/pod_owners.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::string_view user_mark = "{user}";
// Kubernetes allows 63 bytes for a namespace and 253 for a pod.
constexpr std::size_t max_pod_bytes = 317;

bool matches(const std::string& pattern, const std::string& text) {
    return ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// A pattern without a slash is a namespace.
std::string whole_pattern(const std::string& pattern) {
    return contains(pattern, "/") ? pattern : pattern + "/*";
}

// Empty also if the pattern fits in more than one way, as "{user}-*" fits "ana-lee-7".
std::string user_in(const std::string& pattern, const std::string& pod) {
    const std::size_t mark = pattern.find(user_mark);
    std::string user;
    for (std::size_t begin = 0; begin < pod.size(); ++begin) {
        if (!matches(pattern.substr(0, mark), pod.substr(0, begin))) continue;
        for (std::size_t end = begin + 1; end <= pod.size() && pod[end - 1] != '/'; ++end) {
            if (!matches(pattern.substr(mark + user_mark.size()), pod.substr(end))) continue;
            if (!user.empty()) return "";
            user = pod.substr(begin, end - begin);
        }
    }
    // JupyterHub adds "--SERVER" to some names, and writes a dot, a dash, an @ or an underscore as its code.
    for (const std::string_view sign : {"--", "-2e", "-2d", "-40", "-5f"}) {
        if (contains(user, sign)) return "";
    }
    return user;
}

bool is_kubernetes_name(std::string_view name) {
    const auto is_allowed = [](char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || c == '-' || c == '.'; };
    return !name.empty() && name[0] != '-' && std::all_of(name.begin(), name.end(), is_allowed);
}

}  // namespace

PodOwners::PodOwners(const Section& section)
    : excluded_{section.list("excluded_pods")},
      patterns_{section.list("pod_user_patterns")},
      users_{section.map("pod_users")} {
    // Where schedulers keep the pods that only reserve a GPU, and where the GPUs' own tools run.
    if (!section.has("excluded_pods"))
        excluded_ = {"*-reservation", "kube-system", "*gpu-operator*", "*/*dcgm-exporter*"};
    for (const std::string& pattern : patterns_) {
        if (!contains(pattern, user_mark))
            fail_usage("{}: {} lacks {}", section.place("pod_user_patterns"), excerpt(pattern), user_mark);
    }
}

bool PodOwners::is_excluded(const std::string& pod) const {
    return std::any_of(excluded_.begin(), excluded_.end(),
                       [&](const std::string& each) { return matches(whole_pattern(each), pod); });
}

std::string PodOwners::user_of(const std::string& pod) const {
    if (pod.size() > max_pod_bytes) return "";
    // The longest pattern is taken to be the most exact.
    const std::pair<const std::string, std::string>* best = nullptr;
    for (const auto& entry : users_) {
        if (matches(whole_pattern(entry.first), pod) && (!best || entry.first.size() > best->first.size()))
            best = &entry;
    }
    if (best) return best->second;
    for (const std::string& pattern : patterns_) {
        if (std::string user = user_in(whole_pattern(pattern), pod); !user.empty()) return user;
    }
    return "";
}

std::string delete_command(const std::string& pod) {
    std::string_view name = pod;
    const std::string_view name_space = take_until(name, '/');
    if (!is_kubernetes_name(name) || !is_kubernetes_name(name_space)) return "";
    return fmt::format("kubectl delete pod {} -n {}", name, name_space);
}

}  // namespace sluice
