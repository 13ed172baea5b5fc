// One exchange with a server, through its redirects. The login goes only to the server that it is meant for.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "prometheus/settings.hpp"

namespace sluice {

constexpr std::size_t max_reply_bytes = std::size_t{64} << 20;

struct HttpReply {
    enum class Fault : std::uint8_t { none, unreachable, cut, timed_out, too_large };

    Fault fault = Fault::none;
    long status = 0;
    std::string body = {};  // or the fault in words
    std::chrono::seconds retry_after{0};
};

class HttpSession {
public:
    explicit HttpSession(PrometheusSettings settings);
    HttpSession(const HttpSession&) = delete;
    HttpSession& operator=(const HttpSession&) = delete;
    ~HttpSession();

    // `tick` is called while it waits.
    HttpReply send(std::string_view path, const std::string& form, bool by_post, const Tick& tick);

private:
    struct Handles;

    void prepare(const std::string& url, const std::string* posted);
    HttpReply transfer(const Tick& tick);

    PrometheusSettings settings_;
    std::unique_ptr<Handles> handles_;
};

// As a value in a form.
std::string url_encoded(std::string_view text);

}  // namespace sluice
