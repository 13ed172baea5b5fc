#include "prometheus/settings.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace sluice {
namespace {

// Empty unless the text opens with a name, an operator and a quoted value.
std::string take_matcher(std::string_view& text) {
    const std::size_t open = text.find_first_of("\"'");
    const std::size_t sign = text.find_first_of("=!");
    if (open == std::string_view::npos || sign > open) return "";
    const std::string_view name = trim(text.substr(0, sign));
    const std::string_view test = trim(text.substr(sign, open - sign));
    const auto in_label = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    if (name.empty() || !std::ranges::all_of(name, in_label) || !is_listed({"=", "!=", "=~", "!~"}, test)) return "";
    std::size_t close = open + 1;
    while (close < text.size() && text[close] != text[open]) close += text[close] == '\\' ? 2U : 1U;
    if (close >= text.size()) return "";
    const std::string_view value = text.substr(open, close + 1 - open);
    text.remove_prefix(close + 1);
    return trim(take_until(text, ',')).empty() ? fmt::format("{}{}{}", name, test, value) : "";
}

}  // namespace

bool is_http_url(std::string_view text) {
    return equal_ignoring_case(text.substr(0, 7), "http://") || equal_ignoring_case(text.substr(0, 8), "https://");
}

PrometheusSettings server_at(const std::string& url, std::string_view place) {
    if (!is_http_url(url)) fail_usage("{} must start with http:// or https://", place);
    Url parsed{url};
    // An @ in the path is the end of a login that has a slash in it.
    if (!parsed.is_valid() || url.find_first_of("?#") != std::string::npos ||
        contains(parsed.get(Url::Part::path), "@")) {
        fail_usage("{} must be a server's address, such as http://prometheus:9090, without a query", place);
    }
    PrometheusSettings settings;
    settings.user = parsed.decoded(Url::Part::user);
    settings.password = parsed.decoded(Url::Part::password);
    parsed.remove(Url::Part::user);
    parsed.remove(Url::Part::password);
    settings.url = parsed.get(Url::Part::whole);
    while (settings.url.ends_with('/')) settings.url.pop_back();
    return settings;
}

bool shares_secrets(const std::string& home, const std::string& url) {
    const Url from{home};
    const Url to{url};
    if (!from.is_valid() || !to.is_valid() || !equal_ignoring_case(from.get(Url::Part::host), to.get(Url::Part::host)))
        return false;
    if (from.get(Url::Part::scheme) == to.get(Url::Part::scheme)) return from.port_or_default() == to.port_or_default();
    return to.get(Url::Part::scheme) == "https" && from.port_or_default() == "80" && to.port_or_default() == "443";
}

std::string promql_string(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text) {
        const bool is_plain = is_letter(c) || is_digit(c) || contains("-_.|", {&c, 1});
        literal += is_plain ? std::string{c} : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(c));
    }
    return literal + "\"";
}

std::string checked_selector(std::string_view text, std::string_view place) {
    text = trim(text);
    if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
    std::vector<std::string> matchers;
    while (!trim(text).empty()) {
        if (matchers.emplace_back(take_matcher(text)).empty())
            fail_usage(R"({} must list labels and quoted values, such as cluster="della",job=~"dcgm.*")", place);
    }
    return join(matchers, ",");
}

}  // namespace sluice
