#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/input.hpp"
#include "base/process.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "slurm/hostlist.hpp"
#include "slurm/job_id.hpp"
#include "slurm/tres.hpp"
#include "store/db/stored_text.hpp"
#include "support/program.hpp"
#include "usage/query/dimension.hpp"

#include <gmock/gmock.h>

namespace tresor::base_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const Zone& berlin() {
  return Zone::named("Europe/Berlin");
}

std::string period(std::string_view text) {
  const Window window = parse_period(text, berlin());
  return berlin().iso(window.from) + " " + berlin().iso(window.to);
}

TEST(Printable, ShowsControlsAndStrayBytes) {
  EXPECT_EQ(printable("a\x1b[2J\n\xff é"), "a\\x1b[2J\\n\\xff é");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
}

TEST(Suggestion, NamesOnlyWhatIsNear) {
  const std::vector<std::string_view> names{"usage", "status", "partition"};
  EXPECT_EQ(suggestion("usgae", names), " Did you mean 'usage'?");
  EXPECT_EQ(suggestion("part", names), " Did you mean 'partition'?");
  EXPECT_EQ(suggestion("zzzzzz", names), "");
}

TEST(StoredText, GivesEveryByteBack) {
  for (const std::string text : {"caf\xe9", "\xf4\x8f\xbb\xa9", "plain é", "\xf4", "\xed\xa0\x80"}) {
    EXPECT_TRUE(is_utf8(store::escape_stray_bytes(text)));
    EXPECT_EQ(store::unescape_stray_bytes(store::escape_stray_bytes(text)), text);
  }
}

TEST(Zone, GivesBothReadingsOfARepeatedHour) {
  const Zone::Readings repeated = berlin().readings(parse_time("2023-10-29T02:30:00")->wall);
  EXPECT_EQ(berlin().iso(repeated.earlier), "2023-10-29T02:30:00+02:00");
  EXPECT_EQ(berlin().iso(repeated.later), "2023-10-29T02:30:00+01:00");
  EXPECT_TRUE(berlin().readings(parse_time("2024-03-31 02:30")->wall).skipped);
  EXPECT_THAT([] { Zone::named("Europe/Berlni"); }, ThrowsMessage<CallError>(HasSubstr("mean 'Europe/Berlin'")));
}

TEST(ParseTime, RefusesWhatIsNoTime) {
  for (const auto* text : {"", "2025-02-30", "2025-01-01T24:00", "01/02/2025", "2025-01-01T08", "2025-01-01T08:00x"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
  EXPECT_EQ(berlin().to_instant(*parse_time("1970-01-01T02:00:00.5+02:00")), 0);
}

TEST(Period, FollowsTheZone) {
  EXPECT_EQ(period("2025-03-30"), "2025-03-30T00:00:00+01:00 2025-03-31T00:00:00+02:00");
  EXPECT_EQ(period("2025-Q4"), "2025-10-01T00:00:00+02:00 2026-01-01T00:00:00+01:00");
  EXPECT_EQ(period("2025-W01"), "2024-12-30T00:00:00+01:00 2025-01-06T00:00:00+01:00");
  EXPECT_EQ(period_label(parse_moment("2021-01-03", berlin()), CalendarUnit::week, berlin()), "2020-W53");
  EXPECT_EQ(period_edges(parse_period("2023-10-29", berlin()), CalendarUnit::hour, berlin()).size(), 26U);
  for (const auto* text : {"2025-13", "2025-W53", "2025-Q5", "next-month"}) {
    EXPECT_THROW(period(text), CallError) << text;
  }
}

TEST(Period, RefusesTooManyRows) {
  EXPECT_THAT([] { period_edges({0, 1'000'001 * k_hour}, CalendarUnit::hour, Zone::named("UTC")); },
              ThrowsMessage<CallError>(HasSubstr("more than 1,000,000 hours")));
}

TEST(Input, RefusesAnEndlessLine) {
  Input input("endless", [](char* buffer, size_t size) { return std::fill_n(buffer, size, 'x') - buffer; });
  EXPECT_THAT([&] { input.line(); }, ThrowsMessage<Error>(HasSubstr("endless:1: the line is longer than 16 MiB")));
}

TEST(WriteFile, LeavesALinkInPlace) {
  const test::ScratchDirectory folder;
  const Path target = folder.write("target", "older text");
  std::filesystem::create_symlink(target, folder.path() / "link");
  write_file(folder.path() / "link", "new");
  EXPECT_EQ(read_file(target), "new");
}

TEST(Settings, PlaceTheirComplaints) {
  const Settings settings = Settings::parse("[bank]\nmail = 3\nnmae = 'x'\n", "site.toml");
  EXPECT_THAT([&] { settings.section("bank").text("mail"); }, ThrowsMessage<Error>(HasSubstr("site.toml:2: 'mail'")));
  EXPECT_THAT([&] { settings.section("bank").allow_only({"mail", "name"}); },
              ThrowsMessage<Error>(HasSubstr("site.toml:3: unknown setting 'nmae'. Did you mean 'name'?")));
}

TEST(Process, PassesWordsWithoutAShell) {
  EXPECT_EQ(run_process({{"printf", "%s", "$HOME; `id`"}}).output, "$HOME; `id`");
  EXPECT_EQ(shell_text({"a b", "it's", "x=1"}), "'a b' 'it'\\''s' x=1");
}

TEST(Hostlist, KeepsPaddingAndOrder) {
  EXPECT_THAT(*slurm::expand_hostlist("cx[099-100],r[1-2]n[9-10]b"),
              ElementsAre("cx099", "cx100", "r1n9b", "r1n10b", "r2n9b", "r2n10b"));
  EXPECT_EQ(slurm::compress_hostlist(*slurm::expand_hostlist("n8,n9,n10,n12,fat,g01")), "n[8-10,12],fat,g01");
  for (const auto* text : {"n[2-1]", "n[1", "n1]", "n[]", "n[1-1000]x[1-1001]", "n[0-18446744073709551615]"}) {
    EXPECT_FALSE(slurm::expand_hostlist(text)) << text;
  }
  EXPECT_FALSE(slurm::expand_hostlist(std::string(256, 'n')));
}

TEST(JobId, PrintsAsItWasRead) {
  for (const auto* text : {"7", "7_3.batch", "7_[1-9:2,12%4]", "7+1.0+1", "7.interactive"}) {
    EXPECT_EQ(slurm::format_job_id(*slurm::parse_job_id(text)), text);
  }
  for (const auto* text : {"", "7_", "7.x", "-7", "99999999999"}) {
    EXPECT_FALSE(slurm::parse_job_id(text)) << text;
  }
}

TEST(Tres, CountsEachGpuOnce) {
  EXPECT_EQ(slurm::gpu_count("gres/gpu:a100=1,gres/gpu:v100=2,gres/gpu=3"), 3);
  EXPECT_EQ(slurm::gpu_count("gres/gpu:a100=1,gres/gpu:v100=2"), 3);
  EXPECT_EQ(slurm::gpu_count("gres/gpumem=9,gres/shard=4"), std::nullopt);
  EXPECT_EQ(slurm::format_tres({{"gres/gpu", 2}, {"gres/gpu:v100", 2}, {"cpu", 1}}),
            "cpu=1,gres/gpu:v100=2,gres/gpu=2");
}

TEST(Apportion, AddsUp) {
  EXPECT_THAT(usage::apportion(10, std::vector<int64_t>{1, 1, 1}), ElementsAre(4, 3, 3));
  EXPECT_THAT(usage::apportion(1, std::vector<int64_t>{1, 2}), ElementsAre(0, 1));
  EXPECT_THAT(usage::apportion(5, std::vector<int64_t>{0, 0}), ElementsAre(3, 2));
}

} // namespace tresor::base_test
