#include <absl/strings/str_replace.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "actions/mail/mail_header.hpp"
#include "actions/mail/password.hpp"
#include "actions/mail/transport.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

template <class T, auto free>
struct Freed {
    void operator()(T* pointer) const { free(pointer); }
};
using Curl = std::unique_ptr<CURL, Freed<CURL, curl_easy_cleanup>>;
using Mime = std::unique_ptr<curl_mime, Freed<curl_mime, curl_mime_free>>;
using List = std::unique_ptr<curl_slist, Freed<curl_slist, curl_slist_free_all>>;

List list_of(const std::vector<std::string>& lines) {
    curl_slist* list = nullptr;
    for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
    return List{list};
}

// One part of the message, which libcurl reads only when it is sending.
class Part {
public:
    Part(curl_mime* mime, std::string_view content, const char* type, BeforeSend before_reading)
        : before_reading_{std::move(before_reading)} {
        while (!content.empty()) lines_.append(take_line(content)).append("\r\n");
        curl_mimepart* part = curl_mime_addpart(mime);
        curl_mime_data_cb(part, static_cast<curl_off_t>(lines_.size()), read, nullptr, nullptr, this);
        curl_mime_type(part, type);
        curl_mime_encoder(part, "quoted-printable");
    }

    std::exception_ptr failure;

private:
    static std::size_t read(char* buffer, std::size_t size, std::size_t count, void* self) {
        Part& part = *static_cast<Part*>(self);
        try {
            if (part.before_reading_) std::exchange(part.before_reading_, {})();
        } catch (...) {
            part.failure = std::current_exception();
            return CURL_READFUNC_ABORT;
        }
        const std::size_t copied = part.lines_.copy(buffer, size * count, part.done_);
        part.done_ += copied;
        return copied;
    }

    BeforeSend before_reading_;
    std::string lines_;
    std::size_t done_ = 0;
};

std::string url_of(const Section& site) {
    // As in JDS, smtp-port goes with smtp-server.
    if (site.text("smtp-server").empty()) return "smtp://localhost:25";
    const std::string server = site.text("smtp-server");
    const Maybe port = site.has("smtp-port") ? parse_digits(site.text("smtp-port")) : 25;
    if (!port || *port < 1 || *port > 65535) fail_usage("{} must be a number from 1 to 65535", site.place("smtp-port"));
    const auto colons = std::count(server.begin(), server.end(), ':');
    if (server.find_first_of("/@ ?#[") != std::string::npos || colons == 1) {
        fail_usage("{} must be a host name alone; the port goes in smtp-port", site.place("smtp-server"));
    }
    return fmt::format("{}://{}:{}", *port == 465 ? "smtps" : "smtp", colons > 1 ? "[" + server + "]" : server, *port);
}

class SmtpTransport final : public Transport {
public:
    SmtpTransport(const Section& site, std::string date) : site_{site}, url_{url_of(site)}, date_{std::move(date)} {
        for (const std::string_view key : {"sender", "reply-to"}) {
            if (site.has(key) && bare_address(site.text(key)).empty()) {
                fail_usage("{} must be one address, such as help@example.org", site.place(key));
            }
        }
    }

    void read_password() override {
        if (!logs_in()) return;
        const char* secret = std::getenv("JOBSTATS_SMTP_PASSWORD");
        password_ = secret && *secret ? secret : password_in(site_, "smtp-password");
    }

    Delivery send(const Message& message, const BeforeSend& before_send) override {
        const bool is_reused = static_cast<bool>(connection_);
        Dialogue dialogue;
        Delivery delivery = attempt(message, before_send, dialogue);
        // A server may close an idle connection, or limit the messages in each. No text has gone yet.
        if (!is_reused || dialogue.began_data || delivery.result != Delivery::Result::unavailable) return delivery;
        dialogue = {};
        return attempt(message, before_send, dialogue);
    }

    // A server that wants TLS or a login says so only when it is told the sender.
    Probe probe() override {
        read_password();
        const Curl curl{curl_easy_init()};
        if (!curl) fail("cannot start libcurl");
        Dialogue dialogue;
        connect(curl.get());
        // libcurl decodes it as it would a URL.
        const std::string command =
            absl::StrReplaceAll(fmt::format("MAIL FROM:<{}>", bare_address(site_.text("sender"))), {{"%", "%25"}});
        curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, command.c_str());
        curl_easy_setopt(curl.get(), CURLOPT_NOBODY, 1L);
        const std::string problem = converse(curl.get(), dialogue);
        return {url_, problem, dialogue.has_answered, dialogue.began_tls || url_.starts_with("smtps:"),
                dialogue.has_logged_in};
    }

private:
    // What the server said. libcurl's error code alone does not tell a refusal from a lost line, nor how far it got.
    struct Dialogue {
        bool has_answered = false;
        bool asked_for_tls = false;
        bool began_tls = false;
        bool has_logged_in = false;
        bool named_recipient = false;
        bool began_data = false;
        std::string refusal;

        static int listen(CURL* /*curl*/, curl_infotype type, char* data, std::size_t size, void* self) {
            auto& dialogue = *static_cast<Dialogue*>(self);
            std::string_view text{data, size};
            if (type == CURLINFO_HEADER_OUT && text.starts_with("RCPT ")) dialogue.named_recipient = true;
            if (type == CURLINFO_HEADER_OUT && text.starts_with("MAIL ")) dialogue.refusal.clear();
            if (type == CURLINFO_HEADER_OUT) dialogue.asked_for_tls = text.starts_with("STARTTLS");
            if (type != CURLINFO_HEADER_IN) return 0;
            dialogue.has_answered = true;
            if (dialogue.asked_for_tls && text.starts_with("220")) dialogue.began_tls = true;
            if (text.starts_with("235")) dialogue.has_logged_in = true;
            if (text.starts_with("354")) dialogue.began_data = true;
            if ((text.starts_with('4') || text.starts_with('5')) && dialogue.refusal.empty())
                dialogue.refusal = take_line(text);
            return 0;
        }

        Delivery::Result result() const {
            if (began_data && refusal.empty()) return Delivery::Result::unknown;
            if (!named_recipient || refusal.empty()) return Delivery::Result::unavailable;
            // 4xx means "not now". RFC 3463's 4.1.x and 4.2.x say that only this address or mailbox is the cause.
            const std::string_view status = std::string_view{refusal}.substr(std::min<std::size_t>(4, refusal.size()));
            const bool is_about_recipient = status.starts_with("4.1.") || status.starts_with("4.2.");
            return refusal.starts_with('4') && !is_about_recipient ? Delivery::Result::unavailable
                                                                   : Delivery::Result::refused;
        }
    };

    // Only a connection whose last message was accepted is kept.
    Delivery attempt(const Message& message, const BeforeSend& before_send, Dialogue& dialogue) {
        Curl curl = connection_ ? std::move(connection_) : Curl{curl_easy_init()};
        if (!curl) fail("cannot start libcurl");
        const Mime mime{curl_mime_init(curl.get())};
        const std::string html = "<html><body><font face=\"Courier New, Courier, monospace\"><pre>\n" +
                                 message.body.html + "</pre></font></body></html>";
        Part text_part{mime.get(), message.body.text, "text/plain; charset=utf-8", {}};
        Part html_part{mime.get(), html, "text/html; charset=utf-8", before_send};
        const List headers = list_of(headers_of(message));
        const List recipients = list_of({fmt::format("<{}>", bare_address(message.to))});

        connect(curl.get());
        curl_easy_setopt(curl.get(), CURLOPT_MAIL_FROM,
                         fmt::format("<{}>", bare_address(site_.text("sender"))).c_str());
        curl_easy_setopt(curl.get(), CURLOPT_MAIL_RCPT, recipients.get());
        curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
        curl_easy_setopt(curl.get(), CURLOPT_MIMEPOST, mime.get());
        const std::string problem = converse(curl.get(), dialogue);
        // This keeps the connection, and forgets the options that point into this function.
        curl_easy_reset(curl.get());
        if (html_part.failure) std::rethrow_exception(html_part.failure);
        if (!problem.empty()) return {dialogue.result(), fmt::format("{}: {}", url_, problem)};
        connection_ = std::move(curl);
        return {};
    }

    // Empty if all went well, else why not.
    static std::string converse(CURL* curl, Dialogue& dialogue) {
        std::array<char, CURL_ERROR_SIZE> reason{};
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
        curl_easy_setopt(curl, CURLOPT_DEBUGFUNCTION, &Dialogue::listen);
        curl_easy_setopt(curl, CURLOPT_DEBUGDATA, &dialogue);
        curl_easy_setopt(curl, CURLOPT_VERBOSE, 1L);
        const CURLcode code = curl_easy_perform(curl);
        // Closing the connection says QUIT, which would reach these after their end.
        curl_easy_setopt(curl, CURLOPT_VERBOSE, 0L);
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);
        if (code == CURLE_OK) return "";
        return !dialogue.refusal.empty() ? dialogue.refusal : reason[0] ? reason.data() : curl_easy_strerror(code);
    }

    std::vector<std::string> headers_of(const Message& message) {
        const std::string sender = site_.text("sender");
        const std::string_view address = bare_address(sender);
        const std::string_view domain = contains(address, "@") ? address.substr(address.find('@') + 1) : "localhost";
        std::vector<std::string> headers{
            "Date: " + date_,
            mailbox_header("From", sender),
            mailbox_header("To", message.to),
            subject_header(message.subject),
            fmt::format("Message-ID: <{:08x}{:08x}{:08x}@{}>", random_(), random_(), random_(), domain),
            "Auto-Submitted: auto-generated",
            "Content-Type: multipart/alternative"};
        if (site_.has("reply-to")) headers.push_back(mailbox_header("Reply-To", site_.text("reply-to")));
        return headers;
    }

    bool logs_in() const { return !site_.text("smtp-server").empty() && !site_.text("smtp-user").empty(); }

    void connect(CURL* curl) const {
        curl_easy_setopt(curl, CURLOPT_URL, url_.c_str());
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT,
                         static_cast<long>(std::max(1.0, *site_.number("smtp-timeout-seconds"))));
        const bool is_relay = !site_.text("smtp-server").empty();
        const std::string tls = site_.text("smtp-tls");
        // A password never travels in the clear unless the site says so. A local server's certificate is rarely valid.
        const long use = tls == "off"                     ? CURLUSESSL_NONE
                         : tls == "required" || logs_in() ? CURLUSESSL_ALL
                         : is_relay                       ? CURLUSESSL_TRY
                                                          : CURLUSESSL_NONE;
        curl_easy_setopt(curl, CURLOPT_USE_SSL, use);
        if (site_.has("smtp-ca-file")) curl_easy_setopt(curl, CURLOPT_CAINFO, site_.text("smtp-ca-file").c_str());
        if (!logs_in()) return;
        curl_easy_setopt(curl, CURLOPT_USERNAME, site_.text("smtp-user").c_str());
        curl_easy_setopt(curl, CURLOPT_PASSWORD, password_.c_str());
    }

    const Section& site_;
    std::string url_;
    std::string date_;
    std::string password_;
    std::random_device random_;
    Curl connection_;
};

}  // namespace

std::unique_ptr<Transport> smtp_transport(const Section& site, const Zone& zone, std::int64_t now) {
    return std::make_unique<SmtpTransport>(site, zone.format(now, "%a, %d %b %Y %H:%M:%S %z"));
}

}  // namespace sluice
