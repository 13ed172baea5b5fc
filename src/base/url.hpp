// A URL and its parts, as libcurl reads them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct Curl_URL;

namespace sluice {

class Url {
public:
    enum class Part : std::uint8_t { whole, scheme, user, password, host, port, path, query };

    explicit Url(const std::string& text);

    bool is_valid() const { return is_valid_; }
    // Empty if the URL has no such part.
    std::string get(Part part) const;
    // The same, with each %NN replaced by its byte.
    std::string decoded(Part part) const;
    std::string port_or_default() const;

    void set(Part part, const std::string& text);
    void remove(Part part);

private:
    std::unique_ptr<Curl_URL, void (*)(Curl_URL*)> url_;
    bool is_valid_;
};

}  // namespace sluice
