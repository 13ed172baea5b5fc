#include "actions/chat/webhook.hpp"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "actions/mail/password.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

struct WebhookExchange {
    std::string_view unsent;
    const BeforeSend& before_send;
    bool has_begun = false;
    std::exception_ptr failure = {};
    std::string answer = {};

    static std::size_t read(char* buffer, std::size_t size, std::size_t count, void* self) {
        auto& exchange = *static_cast<WebhookExchange*>(self);
        try {
            if (!exchange.has_begun) exchange.before_send();
        } catch (...) {
            exchange.failure = std::current_exception();
            return CURL_READFUNC_ABORT;
        }
        exchange.has_begun = true;
        const std::size_t copied = exchange.unsent.copy(buffer, size * count);
        exchange.unsent.remove_prefix(copied);
        return copied;
    }

    static std::size_t write(char* data, std::size_t /*one*/, std::size_t size, void* self) {
        std::string& text = static_cast<WebhookExchange*>(self)->answer;
        if (text.size() < 200) text.append(data, size);
        return size;
    }

    // Neither the answer nor libcurl's full message is quoted, since they may repeat the URL.
    Delivery result(CURLcode code, long status) const {
        using enum Delivery::Result;
        if (status < 200) return {has_begun ? unknown : unavailable, curl_easy_strerror(code)};
        // Teams' connectors answer a failure with status 200.
        if (answer.starts_with("Webhook message delivery failed")) return {refused, "the service could not deliver it"};
        if (status < 300) return {};
        const std::string reason = fmt::format("HTTP status {}", status);
        if (status < 400) return {unavailable, reason + ", a redirect, which is not followed; give the final URL"};
        // A gateway does not know what the service behind it did.
        if (status == 502 || status == 504) return {unknown, reason};
        return {status == 429 || status == 503 ? unavailable : refused, reason};
    }
};

}  // namespace

std::vector<std::string> chat_services(const Section& site) {
    std::vector<std::string> services{"slack", "mattermost", "teams"};
    std::erase_if(services, [&](const std::string& service) {
        return !site.has(service + "-webhook") && !site.has(service + "-webhook-file");
    });
    return services;
}

Webhook::Webhook(const Section& site, const std::string& service) : ca_file_{site.text("webhook-ca-file")} {
    const std::string key = service + "-webhook";
    const std::string file_key = key + "-file";
    if (contains(site.text(file_key), "://"))
        fail_usage("{} must name a file; a URL goes under {}", site.place(file_key), key);
    const std::string written = password_in(site, key);
    url_ = bare(written);
    const bool is_http = lower(url_).starts_with("https://") || lower(url_).starts_with("http://");
    if (!is_http || contains(url_, " ") || printable(url_) != url_)
        fail_usage("{} must give one URL, which begins with https://", site.place(site.has(file_key) ? file_key : key));
}

Delivery Webhook::post(const std::string& json, const BeforeSend& before_send) const {
    constexpr long post_timeout_s = 60;
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers{
        curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"),
        curl_slist_free_all};
    WebhookExchange exchange{json, before_send};
    const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{curl_easy_init(), curl_easy_cleanup};
    CURL* const curl = handle.get();
    if (!curl) fail("cannot start libcurl");
    curl_easy_setopt(curl, CURLOPT_URL, url_.c_str());
    curl_easy_setopt(curl, CURLOPT_POST, 1L);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(json.size()));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, &WebhookExchange::read);
    curl_easy_setopt(curl, CURLOPT_READDATA, &exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &WebhookExchange::write);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sluice");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, post_timeout_s);
    if (!ca_file_.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file_.c_str());
    const CURLcode code = curl_easy_perform(curl);
    if (exchange.failure) std::rethrow_exception(exchange.failure);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return exchange.result(code, status);
}

}  // namespace sluice
