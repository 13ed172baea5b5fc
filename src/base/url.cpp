#include "base/url.hpp"

#include <curl/curl.h>

#include <array>

namespace sluice {
namespace {

CURLUPart curl_part(Url::Part part) {
    constexpr std::array parts{CURLUPART_URL,  CURLUPART_SCHEME, CURLUPART_USER, CURLUPART_PASSWORD,
                               CURLUPART_HOST, CURLUPART_PORT,   CURLUPART_PATH, CURLUPART_QUERY};
    return parts.at(static_cast<std::size_t>(part));
}

std::string text_of_part(CURLU* url, Url::Part part, unsigned flags) {
    char* text = nullptr;
    curl_url_get(url, curl_part(part), &text, flags);
    const std::unique_ptr<char, decltype(&curl_free)> owner{text, curl_free};
    return text ? text : "";
}

}  // namespace

Url::Url(const std::string& text)
    : url_{curl_url(), curl_url_cleanup},
      is_valid_{curl_url_set(url_.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK} {}

std::string Url::get(Part part) const {
    return text_of_part(url_.get(), part, 0);
}

std::string Url::decoded(Part part) const {
    return text_of_part(url_.get(), part, CURLU_URLDECODE);
}

std::string Url::port_or_default() const {
    return text_of_part(url_.get(), Part::port, CURLU_DEFAULT_PORT);
}

void Url::set(Part part, const std::string& text) {
    curl_url_set(url_.get(), curl_part(part), text.c_str(), 0);
}

void Url::remove(Part part) {
    curl_url_set(url_.get(), curl_part(part), nullptr, 0);
}

}  // namespace sluice
