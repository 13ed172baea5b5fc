#include "jobstats/summary_database.hpp"

#include "base/error.hpp"

#ifdef SLUICE_WITH_MARIADB
#include <fcntl.h>
#include <fmt/ranges.h>
#include <mysql.h>
#include <mysqld_error.h>

#include <memory>

namespace sluice {
namespace {

using Connection = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

[[noreturn]] void fail_with(const Connection& connection) {
    fail("cannot read Jobstats' database: {}; check EXTERNAL_DB_CONFIG or the key external-db",
         mysql_error(connection.get()));
}

Connection connect(const DatabaseSettings& settings) {
    const auto text = [&](std::string_view key) {
        const auto found = settings.find(key);
        return found == settings.end() || found->second.empty() ? nullptr : found->second.c_str();
    };
    Connection connection{mysql_init(nullptr), mysql_close};
    const unsigned connect_s = 15;
    const unsigned read_s = 240;
    const unsigned tcp = MYSQL_PROTOCOL_TCP;
    mysql_options(connection.get(), MYSQL_OPT_CONNECT_TIMEOUT, &connect_s);
    mysql_options(connection.get(), MYSQL_OPT_READ_TIMEOUT, &read_s);
    // As Jobstats does, also for localhost.
    mysql_options(connection.get(), MYSQL_OPT_PROTOCOL, &tcp);
    const char* file = text("config_file");
    if (file) {
        // The library would pass over a missing file in silence.
        File::open(file, O_RDONLY);
        mysql_options(connection.get(), MYSQL_READ_DEFAULT_FILE, file);
    }
    // With a file, Jobstats takes the login from there alone.
    const auto login = [&](std::string_view key) { return file ? nullptr : text(key); };
    const auto port = static_cast<unsigned>(parse_digits(login("port") ? login("port") : "").value_or(0));
    if (!mysql_real_connect(connection.get(), login("host"), login("user"), login("password"), text("database"), port,
                            nullptr, 0))
        fail_with(connection);
    if (!connection->db && mysql_select_db(connection.get(), "jobstats") != 0) fail_with(connection);
    return connection;
}

// When a job runs again under its id, Jobstats rewrites the row and moves only updated_at.
void select_summaries(const Connection& connection, const std::string& since, std::span<const std::int64_t> numbers) {
    const auto query_where = [&](const std::string& condition) {
        const std::string query =
            "SELECT jobid, cluster, admin_comment, ROUND(total_time) FROM job_summary WHERE admin_comment IS NOT NULL" +
            (numbers.empty() ? "" : fmt::format(" AND jobid IN ({})", fmt::join(numbers, ","))) +
            (since.empty() ? "" : " AND (" + condition + ")");
        return mysql_query(connection.get(), query.c_str()) == 0;
    };
    if (query_where(fmt::format("created_at >= '{0}' OR updated_at >= '{0}'", since))) return;
    const bool lacks_column = mysql_errno(connection.get()) == ER_BAD_FIELD_ERROR;
    if (!lacks_column || !query_where(fmt::format("created_at >= '{}'", since))) fail_with(connection);
}

}  // namespace

std::map<JobKey, StoredSummary> read_summary_table(const DatabaseSettings& settings, const std::string& since,
                                                   const std::vector<std::string>& clusters, const Tick& tick,
                                                   std::span<const std::int64_t> numbers) {
    const Connection connection = connect(settings);
    select_summaries(connection, since, numbers);
    const std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)> result{mysql_use_result(connection.get()),
                                                                          mysql_free_result};
    if (!result) fail_with(connection);

    std::map<JobKey, StoredSummary> summaries;
    while (MYSQL_ROW row = mysql_fetch_row(result.get())) {
        const auto cell = [&](int index) { return std::string_view{row[index] ? row[index] : ""}; };
        const Maybe number = parse_digits(cell(0));
        if (number && (clusters.empty() || is_listed(clusters, cell(1)))) {
            summaries[{*number, std::string{cell(1)}}] = {std::string{cell(2)}, parse_digits(cell(3))};
        }
        tick(0);
    }
    if (mysql_errno(connection.get()) != 0) fail_with(connection);
    return summaries;
}

}  // namespace sluice
#else
namespace sluice {

std::map<JobKey, StoredSummary> read_summary_table(const DatabaseSettings& /*settings*/, const std::string& /*since*/,
                                                   const std::vector<std::string>& /*clusters*/, const Tick& /*tick*/,
                                                   std::span<const std::int64_t> /*numbers*/) {
    fail_usage(
        "use-external-db is set, but this sluice was built without MariaDB Connector/C; install it and build again");
}

}  // namespace sluice
#endif
