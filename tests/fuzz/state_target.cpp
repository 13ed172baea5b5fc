// The files that runs leave for each other: the outbox, the mail history, the cancelling state and Slurm's notices.
// The first byte picks. What sluice has written from one of them, it must read again.
#include <filesystem>
#include <fstream>

#include "actions/cancel/cancel_state.hpp"
#include "actions/mail/outbox.hpp"
#include "actions/mail/violation_log.hpp"
#include "actions/notices/notice_spool.hpp"
#include "fuzz/target.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// An empty folder with one file in it.
class StateFolder {
public:
    StateFolder(std::string_view name, std::string_view bytes) : file_{root_ / name} {
        fs::create_directories(file_.parent_path());
        std::ofstream{file_} << bytes;
    }
    StateFolder(const StateFolder&) = delete;
    ~StateFolder() { fs::remove_all(root_); }

    std::string root() const { return root_; }
    std::string content() const { return read_file(file_, std::uint64_t{1} << 20); }

private:
    static fs::path make_root() {
        std::string path = fs::temp_directory_path() / "sluice-fuzz-XXXXXX";
        require(::mkdtemp(path.data()) != nullptr);
        return path;
    }

    fs::path root_ = make_root();
    fs::path file_;
};

Finding lab_finding() {
    Finding finding;
    finding.section = finding.log_folder = "alert";
    finding.cluster = "lab";
    finding.partitions = {"gpu"};
    return finding;
}

void read_outbox(std::string_view bytes) {
    const StateFolder folder{"outbox/000001.mail", bytes};
    const auto save_again = [&] {
        std::vector<std::string> problems;
        Outbox outbox{folder.root(), false, problems};
        require(outbox.messages().size() + problems.size() == 1);
        if (!problems.empty()) return std::string{};
        require(!outbox.messages().front().description().empty());
        outbox.save(outbox.messages().front());
        return folder.content();
    };
    const std::string saved = save_again();
    require(saved.empty() || save_again() == saved);
}

// A letter that was added is found, or its user would be mailed again.
void read_mail_history(std::string_view bytes) {
    constexpr std::int64_t now = 1'773'144'000;
    const StateFolder folder{"alert/ana.csv", bytes};
    ViolationLog history{folder.root(), lab_finding(), "ana", new_york()};
    history.intend(history.labelled({{{"JobID", "7"}}}), now);
    history.commit();
    require_no_error([&] {
        require(ViolationLog{folder.root(), lab_finding(), "ana", new_york()}.times_sent().contains(now));
    });
}

void read_cancelling_state(std::string_view name, std::string_view bytes) {
    const StateFolder folder{name, bytes};
    const auto save_again = [&] {
        std::set<std::string> claimed;
        CancelState{folder.root(), lab_finding(), true, claimed}.save();
        return folder.content();
    };
    const std::string saved = save_again();
    require_no_error([&] { require(save_again() == saved); });
}

}  // namespace

void fuzz(std::string_view bytes) {
    switch (take_choice(bytes, 5)) {
        case 0: return read_outbox(bytes);
        case 1: return read_mail_history(bytes);
        case 2: return read_cancelling_state(".sluice_steps_lab_gpu_alert.csv", bytes);
        case 3: return read_cancelling_state(".sliding_cache_lab_gpu.csv", bytes);
        default:
            return require(NoticeSpool::read(MemoryFile{bytes}.input().open()).subject.find('\n') == std::string::npos);
    }
}

}  // namespace sluice
