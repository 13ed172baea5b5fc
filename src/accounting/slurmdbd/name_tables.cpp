#include "accounting/slurmdbd/name_tables.hpp"

#include <pwd.h>

#include <array>
#include <optional>

#include "base/byte_stream.hpp"
#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"

namespace sluice {
namespace {

constexpr std::size_t max_table_bytes = std::size_t{256} << 20;
constexpr int max_table_title_lines = 10;

// Every site has these, with ids from 1.
constexpr std::array<std::string_view, 8> fixed_tres{"cpu",     "mem",     "energy", "node",
                                                     "billing", "fs/disk", "vmem",   "pages"};

std::string read_table(const File& file) {
    const auto stream = open_stream(file);
    std::string text;
    std::vector<char> buffer(std::size_t{64} << 10);
    while (const std::size_t count = stream->read(buffer)) {
        text.append(buffer.data(), count);
        if (text.size() > max_table_bytes) fail("{} is over 256 MiB, too much for a table of names", file.name());
    }
    return text;
}

// Comments, and the + and - lines of NIS.
bool is_passwd_remark(std::string_view line) {
    return line.empty() || line[0] == '#' || line[0] == '+' || line[0] == '-';
}

Maybe uid_in(std::string_view passwd_line) {
    std::vector<std::string_view> cells;
    split(passwd_line, ":", cells);
    return cells.size() >= 7 && !cells[0].empty() && parse_digits(cells[3]) ? parse_digits(cells[2]) : std::nullopt;
}

bool is_passwd(std::string_view head) {
    for (head = without_bom(head); !head.empty();) {
        const std::string_view line = trim(take_line(head));
        if (!is_passwd_remark(line)) return uid_in(line) && line.substr(0, line.find(':')).find('|') == line.npos;
    }
    return false;
}

enum class Subject : std::uint8_t { tres, qos, associations };

struct TableShape {
    std::string delimiter;  // empty for fixed widths
    std::string dashes;     // the line that gives those
    std::vector<std::string> columns;
    Subject subject = Subject::tres;

    bool has(std::string_view column) const { return is_listed(columns, column); }

    std::vector<std::string> cut(std::string_view line) const {
        std::vector<std::string> cells;
        if (!delimiter.empty()) split_quoted(line, delimiter, cells);
        for (std::size_t at = dashes.find('-'); at < dashes.size();) {
            const std::size_t end = std::min(dashes.find(' ', at), dashes.size());
            cells.emplace_back(line.substr(std::min(at, line.size()), end - at));
            at = dashes.find('-', end);
        }
        for (std::string& cell : cells) cell = std::string{bare(cell)};
        return cells;
    }

    std::string_view cell(const std::vector<std::string>& cells, std::string_view column) const {
        const auto index =
            static_cast<std::size_t>(std::find(columns.begin(), columns.end(), column) - columns.begin());
        return index < cells.size() ? std::string_view{cells[index]} : std::string_view{};
    }

    std::string_view command() const {
        if (subject == Subject::tres) return "sacctmgr -P show tres";
        if (subject == Subject::qos) return "sacctmgr -P show qos format=ID,Name";
        return "sacctmgr -P show assoc format=ID,Cluster,User";
    }
};

std::optional<TableShape> with_header(TableShape shape, std::string_view line) {
    for (const std::string& name : shape.cut(line)) shape.columns.push_back(folded(name));
    // Jobs and other tables have some of these columns too.
    if (shape.has("state") || shape.has("start") || shape.has("elapsed")) return std::nullopt;
    if (shape.has("type") && shape.has("name") && shape.has("id")) {
        shape.subject = Subject::tres;
    } else if (shape.has("cluster") && shape.has("user") && (shape.has("id") || shape.has("share"))) {
        shape.subject = Subject::associations;
    } else if (shape.has("name") && (shape.has("id") || shape.has("gracetime"))) {
        shape.subject = Subject::qos;
    } else {
        return std::nullopt;
    }
    return shape;
}

// Removes any title and the header from `text`.
std::optional<TableShape> take_header(std::string_view& text) {
    text = without_bom(text);
    // Saved with -n.
    if (text.starts_with("cpu||1")) return with_header({"|", "", {}}, "Type|Name|ID");
    for (int count = 0; count < max_table_title_lines && !text.empty(); ++count) {
        const std::string_view line = take_line(text);
        if (contains(line, "sacctmgr")) continue;
        if (contains(folded(line), "jobid")) break;
        if (text.starts_with("--")) {
            if (auto shape = with_header({"", std::string{take_line(text)}, {}}, line)) return shape;
        }
        for (const char* delimiter : {"|", ",", ";", "\t"}) {
            if (auto shape = with_header({delimiter, "", {}}, line)) return shape;
        }
    }
    return std::nullopt;
}

std::string local_user(std::int64_t uid) {
    std::vector<char> buffer(std::size_t{64} << 10);
    passwd entry{};
    passwd* found = nullptr;
    getpwuid_r(static_cast<uid_t>(uid), &entry, buffer.data(), buffer.size(), &found);
    return found ? found->pw_name : "";
}

}  // namespace

bool NameTables::take(const File& file, std::string_view head) {
    if (contains(head.substr(0, 64), {"\0", 1})) return false;
    if (is_passwd(head)) {
        read_passwd(file);
    } else if (take_header(head)) {
        read_sacctmgr(file);
    } else {
        return false;
    }
    return true;
}

// Within a file the first name counts, as it does for the C library.
void NameTables::add(Table& table, std::int64_t id, std::string_view name, const std::string& file) {
    Entry& entry = table[id];
    if (entry.file.empty()) entry = {std::string{name}, file, ""};
    if (entry.file != file && entry.name != name) entry.dissenting_file = file;
}

std::string NameTables::find(const Table& table, std::int64_t id) {
    const auto found = table.find(id);
    if (found == table.end()) return "";
    const Entry& entry = found->second;
    if (!entry.dissenting_file.empty()) {
        fail("{} calls id {} {}, and {} calls it something else; keep the table that goes with these archives",
             entry.file, id, excerpt(entry.name), entry.dissenting_file);
    }
    return entry.name;
}

void NameTables::read_passwd(const File& file) {
    const std::string text = read_table(file);
    std::string_view rest = without_bom(text);
    std::map<std::int64_t, std::string_view> names;
    for (int number = 1; !rest.empty(); ++number) {
        std::string_view line = trim(take_line(rest));
        if (is_passwd_remark(line)) continue;
        const Maybe uid = uid_in(line);
        if (!uid)
            fail("{}, line {}: this is not an entry of passwd; save it again with getent passwd", file.name(), number);
        names.try_emplace(*uid, take_until(line, ':'));
    }
    for (const auto& [uid, name] : names) add(users_, uid, name, file.name());
}

void NameTables::read_sacctmgr(const File& file) {
    const std::string text = read_table(file);
    std::string_view rest = text;
    const TableShape shape = take_header(rest).value();
    if (!shape.has("id")) fail("{} has no ID column; save it with {}", file.name(), shape.command());
    while (!rest.empty()) {
        const std::size_t offset = text.size() - rest.size();
        const std::vector<std::string> cells = shape.cut(take_line(rest));
        const auto cell = [&](std::string_view column) {
            const std::string_view value = shape.cell(cells, column);
            if (shape.delimiter.empty() && value.ends_with('+')) {
                fail("{}, byte {}: {} is cut short; save it with {}", file.name(), offset, excerpt(value),
                     shape.command());
            }
            return std::string{value};
        };
        if (join(cells, "").empty() || folded(cell("id")) == "id") continue;
        const Maybe id = parse_digits(cell("id"));
        if (!id) fail("{}, byte {}: this row has no id; save it with {}", file.name(), offset, shape.command());
        if (shape.subject == Subject::qos) {
            add(qos_, *id, cell("name"), file.name());
        } else if (shape.subject == Subject::tres) {
            if (*id > std::ssize(fixed_tres) && (cell("type").empty() || cell("name").empty()))
                fail("{}, byte {}: this TRES has no type or no name; save it with {}", file.name(), offset,
                     shape.command());
            add(tres_, *id, lower(cell("type")) + (cell("name").empty() ? "" : "/") + cell("name"), file.name());
        } else {
            add(associations_[cell("cluster")], *id, cell("user"), file.name());
        }
    }
}

std::string NameTables::tres(std::int64_t id) const {
    if (id < 1 || id > std::ssize(fixed_tres)) return find(tres_, id);
    return std::string{fixed_tres[static_cast<std::size_t>(id - 1)]};
}

std::string NameTables::user(std::int64_t uid, const std::string& cluster, std::int64_t association) {
    std::string name = find(users_, uid);
    if (name.empty()) name = find(associations_[cluster], association);
    // Beside a saved passwd, this machine's is that of some other site.
    if (!name.empty() || !users_.empty()) return name;
    const auto [known, is_new] = local_users_.try_emplace(uid);
    if (is_new) known->second = local_user(uid);
    return known->second;
}

std::vector<std::int64_t> NameTables::gpu_usage_ids() const {
    std::vector<std::int64_t> ids;
    for (const auto& [id, entry] : tres_) {
        if (entry.name == "gres/gpuutil" || entry.name == "gres/gpumem") ids.push_back(id);
    }
    return ids;
}

}  // namespace sluice
