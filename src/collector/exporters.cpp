#include "collector/exporters.hpp"

#include <curl/curl.h>

#include <deque>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/url.hpp"

namespace sluice {
namespace {

class Transfer {
public:
    Transfer(CURLM* all, const Exporter& exporter, const MetricTable& table, std::chrono::milliseconds timeout)
        : all_{all}, scrape_{table, exporter.name, *exporter.in_percent}, timeout_{timeout} {
        curl_easy_setopt(curl_.get(), CURLOPT_URL, exporter.url.c_str());
        curl_easy_setopt(curl_.get(), CURLOPT_PROXY, "");
        curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
        curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, take);
        curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, this);
        curl_multi_add_handle(all_, curl_.get());
    }
    Transfer(const Transfer&) = delete;
    Transfer& operator=(const Transfer&) = delete;
    ~Transfer() { curl_multi_remove_handle(all_, curl_.get()); }

    void note(const CURLMsg& message) {
        if (message.easy_handle == curl_.get()) result_ = message.data.result;
    }

    void end() {
        if (result_ == CURLE_OPERATION_TIMEDOUT) {
            scrape_.give_up(GapCause::slow, fmt::format("no whole answer in {} ms", timeout_.count()));
        }
        check_status();
        if (result_ != CURLE_OK) scrape_.give_up(GapCause::down, curl_easy_strerror(result_));
        curl_off_t length = -1;
        curl_easy_getinfo(curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        scrape_.end(length >= 0);
    }

    Scrape& scrape() { return scrape_; }

private:
    static std::size_t take(char* data, std::size_t /*one*/, std::size_t size, void* self) {
        auto& transfer = *static_cast<Transfer*>(self);
        transfer.check_status();
        return transfer.scrape_.take({data, size}) ? size : 0;
    }

    void check_status() {
        long status = 0;
        curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
        if (status != 0 && status != 200) scrape_.give_up(GapCause::down, fmt::format("HTTP status {}", status));
    }

    CURLM* all_;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
    Scrape scrape_;
    std::chrono::milliseconds timeout_;
    CURLcode result_ = CURLE_FAILED_INIT;
};

}  // namespace

Exporter parse_exporter(const std::string& text) {
    using enum Url::Part;
    const bool has_scheme = contains(text, "://");
    Url url{has_scheme ? text : "http://" + text};
    const bool is_http = url.get(scheme) == "http" || url.get(scheme) == "https";
    if (!url.is_valid() || !is_http || (!has_scheme && url.get(port).empty())) {
        fail_usage("--exporter {} is neither HOST:PORT nor an http or https URL", excerpt(text));
    }
    if (url.get(path) == "/") url.set(path, "/metrics");
    Exporter exporter{url.get(whole), {}, url.get(host)};
    for (const Url::Part secret : {user, password, query}) url.remove(secret);
    exporter.name = url.get(whole);
    return exporter;
}

void scrape_exporters(const std::vector<Exporter>& exporters, const MetricTable& table,
                      std::chrono::milliseconds timeout, SpoolRecord& record) {
    const std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> all{curl_multi_init(), curl_multi_cleanup};
    std::deque<Transfer> transfers;
    for (const Exporter& exporter : exporters) transfers.emplace_back(all.get(), exporter, table, timeout);
    for (int running = 0; curl_multi_perform(all.get(), &running) == CURLM_OK && running > 0;) {
        curl_multi_poll(all.get(), nullptr, 0, 1000, nullptr);
    }
    for (int left = 0; const CURLMsg* message = curl_multi_info_read(all.get(), &left);) {
        for (Transfer& transfer : transfers) transfer.note(*message);
    }
    for (Transfer& transfer : transfers) transfer.end();
    for (Transfer& transfer : transfers) {
        for (Transfer& other : transfers) transfer.scrape().take_owners_from(other.scrape());
    }
    for (Transfer& transfer : transfers) transfer.scrape().add_to(record);
}

}  // namespace sluice
