#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "actions/mail/message.hpp"
#include "actions/mail/violation_log.hpp"
#include "actions/mail/workdays.hpp"
#include "base/time_reader.hpp"
#include "config/site_options.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const Zone mail_zone;

Section site_with(const std::map<std::string, std::string>& settings) {
    Section site{"config.yaml", 0, "", site_options};
    for (const auto& [key, value] : settings) site.set(key, {{value}});
    return site;
}

bool works_on(const Section& site, const char* date) {
    return is_workday(site, mail_zone, *TimeReader{mail_zone}.seconds(date));
}

TEST(Workdays, UsaSkipsWeekendsAndObservedHolidays) {
    const Section site = site_with({{"workday-method", "usa"}});
    for (const char* off :
         {"2026-03-07", "2026-01-19", "2026-05-25", "2026-07-03", "2026-11-26", "2021-12-31", "2023-01-02"}) {
        EXPECT_FALSE(works_on(site, off)) << off;
    }
    for (const char* on : {"2026-03-09", "2026-11-27", "2020-06-19"}) EXPECT_TRUE(works_on(site, on)) << on;
}

TEST(Workdays, AHolidayListIsReadAsTypedOrRefused) {
    const Scratch scratch;
    const Section site = site_with({{"workday-method", "file"}, {"holidays-file", scratch.path("days")}});
    scratch.write("days", "\xEF\xBB\xBFHolidays\r\n\r\n 2026/3/9, spring\r\n");
    EXPECT_FALSE(works_on(site, "2026-03-09"));
    EXPECT_TRUE(works_on(site, "2026-03-10"));
    scratch.write("days", "2026-01-01\n03/09/2026\n");
    EXPECT_THAT(error_of([&] { works_on(site, "2026-03-09"); }), HasSubstr("line 2"));
    scratch.write("days", "2026-03-09 - 2026-03-11\n");
    EXPECT_THAT(error_of([&] { works_on(site, "2026-03-10"); }), HasSubstr("a line of its own"));
}

TEST(Template, EscapesValuesButNotItselfAndFillsOnce) {
    const Scratch scratch;
    const Section site = site_with({{"email_file", scratch.write("t.txt", "<<A> <a href=\"x\"><B></a> <OTHER>\r\n")}});
    std::set<std::string> unfilled;
    const Body body = Template{site, site, "email_file"}.fill({{"A", "<B>"}, {"B", "<=1&"}}, unfilled);
    EXPECT_EQ(body.text, "<<B> <a href=\"x\"><=1&</a> <OTHER>\n");
    EXPECT_EQ(body.html, "<&lt;B&gt; <a href=\"x\">&lt;=1&amp;</a> <OTHER>\n");
    EXPECT_THAT(unfilled, ElementsAre("OTHER"));
}

TEST(Names, CannotReachAPathOrAHeader) {
    for (const char* bad : {"", "../x", "a/b", ".a", "a\nBcc: x", "a,b", "a b"})
        EXPECT_FALSE(is_safe_user_name(bad)) << bad;
    for (const char* bad : {"a@b\r\nBcc: c@d", "a@b, c@d", "a@b@c", "@b"}) EXPECT_EQ(bare_address(bad), "") << bad;
    EXPECT_EQ(bare_address("Help Desk <a.b@c.org>"), "a.b@c.org");
}

TEST(ViolationLog, AppendsUnderAnOlderHeaderAndLeavesOldRowsAlone) {
    const Scratch scratch;
    Finding finding;
    finding.log_folder = "alert";
    finding.cluster = "007";
    finding.partitions = {"gpu", "cpu", "gpu"};
    const std::string old =
        "Email-Sent;Old;Cluster;Alert-Partitions;Jobs\r\n3/9/2026 1:00 PM;10.0;007;cpu,gpu;N/A\r\n2026-03-01 "
        "00:00:00;;7;cpu,gpu;";
    scratch.write("alert/a.csv", old);
    ViolationLog log{scratch.path(""), finding, "a", mail_zone};
    EXPECT_THAT(log.times_sent(), ElementsAre(1773061200));
    log.intend(log.labelled({{{"Jobs", "3"}, {"New", "x"}}}), 1773144000);
    log.commit();
    EXPECT_EQ(scratch.read("alert/a.csv"), old + "\r\n03/10/2026 12:00:00;;007;cpu,gpu;3\r\n");
}

}  // namespace
}  // namespace sluice
