#include "prometheus/http.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "base/text.hpp"

namespace sluice {
namespace {

constexpr int most_redirects = 5;

std::size_t append_to(char* data, std::size_t /*one*/, std::size_t size, void* body) {
    auto& text = *static_cast<std::string*>(body);
    if (text.size() + size > max_reply_bytes) return 0;
    text.append(data, size);
    return size;
}

HttpReply::Fault fault_of(CURLcode code) {
    using enum HttpReply::Fault;
    switch (code) {
        case CURLE_OPERATION_TIMEDOUT: return timed_out;
        case CURLE_WRITE_ERROR: return too_large;
        case CURLE_PARTIAL_FILE:
        case CURLE_GOT_NOTHING:
        case CURLE_SEND_ERROR:
        case CURLE_RECV_ERROR:
        case CURLE_BAD_CONTENT_ENCODING:
        case CURLE_HTTP2:
        case CURLE_HTTP2_STREAM: return cut;
        default: return unreachable;
    }
}

}  // namespace

struct HttpSession::Handles {
    std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi{curl_multi_init(), curl_multi_cleanup};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy{curl_easy_init(), curl_easy_cleanup};
};

HttpSession::HttpSession(PrometheusSettings settings) : settings_{std::move(settings)} {
    static std::once_flag once;
    std::call_once(once, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
    handles_ = std::make_unique<Handles>();
}

HttpSession::~HttpSession() = default;

void HttpSession::prepare(const std::string& url, const std::string* posted) {
    CURL* const curl = handles_->easy.get();
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
    if (posted) curl_easy_setopt(curl, CURLOPT_POSTFIELDS, posted->c_str());
    curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sluice");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    // A little longer than the server is given, so that its own error for a slow query comes first.
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, static_cast<long>(settings_.timeout_s + 2));
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
    if (!settings_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, settings_.ca_file.c_str());
    if (!shares_secrets(settings_.url, url)) return;
    if (!settings_.token.empty()) {
        curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings_.token.c_str());
    } else if (!settings_.user.empty() || !settings_.password.empty()) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, settings_.user.c_str());
        curl_easy_setopt(curl, CURLOPT_PASSWORD, settings_.password.c_str());
    }
}

HttpReply HttpSession::transfer(const Tick& tick) {
    CURL* const curl = handles_->easy.get();
    CURLM* const multi = handles_->multi.get();
    HttpReply reply;
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply.body);
    curl_multi_add_handle(multi, curl);
    const auto remove = [multi](CURL* added) { curl_multi_remove_handle(multi, added); };
    const std::unique_ptr<CURL, decltype(remove)> added{curl, remove};
    for (int running = 1; curl_multi_perform(multi, &running) == CURLM_OK && running > 0; tick(0))
        curl_multi_poll(multi, nullptr, 0, 100, nullptr);
    int left = 0;
    const CURLMsg* const message = curl_multi_info_read(multi, &left);
    const CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;
    if (code == CURLE_WRITE_ERROR)
        return {fault_of(code), 0, fmt::format("its answer passes the limit of {} MiB", max_reply_bytes >> 20)};
    if (code != CURLE_OK) return {fault_of(code), 0, curl_easy_strerror(code)};
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after_s);
    reply.retry_after = std::chrono::seconds{retry_after_s};
    return reply;
}

// Redirects are followed here, since libcurl before 7.83 takes a login along to another port or scheme.
HttpReply HttpSession::send(std::string_view path, const std::string& form, bool by_post, const Tick& tick) {
    std::string url = fmt::format("{}{}{}", settings_.url, path, by_post ? "" : "?" + form);
    for (int redirects = 0; redirects <= most_redirects; ++redirects) {
        prepare(url, by_post ? &form : nullptr);
        HttpReply reply = transfer(tick);
        const char* next = nullptr;
        if (reply.status / 100 == 3) curl_easy_getinfo(handles_->easy.get(), CURLINFO_REDIRECT_URL, &next);
        if (!next) return reply;
        const auto is_secure = [](std::string_view text) { return equal_ignoring_case(text.substr(0, 6), "https:"); };
        if (!is_http_url(next) || (is_secure(url) && !is_secure(next)))
            return {HttpReply::Fault::unreachable, 0, "it redirects to another protocol"};
        url = next;
    }
    return {HttpReply::Fault::unreachable, 0, fmt::format("it redirects more than {} times", most_redirects)};
}

std::string url_encoded(std::string_view text) {
    if (text.empty()) return "";
    const std::unique_ptr<char, decltype(&curl_free)> escaped{
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
    return escaped ? escaped.get() : "";
}

}  // namespace sluice
