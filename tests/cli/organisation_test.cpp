// The organisation through the server, in copies of the store, and in stores from before it had dates.

#include "cli/server.hpp"

#include <gmock/gmock.h>

namespace tresor::organisation_cli_test {

using test::column;
using test::Program;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr auto k_jobs = R"(JobID|User|Account|State|Submit|Start|End|AllocTRES
1|ada|chem|COMPLETED|2025-01-02T00:00:00|2025-01-02T00:00:00|2025-01-02T01:00:00|cpu=1,node=1
2|zed|arts|COMPLETED|2025-01-02T00:00:00|2025-01-02T00:00:00|2025-01-02T01:00:00|cpu=2,node=1
)";

std::string tree_with(std::string_view parent_of_arts) {
  return fmt::format("ID|Account|User|ParentName\n2|science||root\n3|chem||science\n4|arts||{}\n", parent_of_arts);
}

class Organisation : public testing::Test {
protected:
  Organisation() {
    m_tresor.set("TRESOR_NOW", "2025-02-10T00:00:00");
    m_tresor.import(k_jobs);
    m_tresor.import(tree_with("root"), {"--as-of", "2025-01-10"});
    m_tresor.output(
        {"org", "import", m_tresor.scratch().write("people.csv", "user,status\nada,staff\nzed,emeritus\n")});
  }

  Program m_tresor;
};

TEST_F(Organisation, AUserSeesOnlyTheAttributesOfTheirOwnJobsAndRightsFollowTodaysTree) {
  m_tresor.import("User|Def Acct|Admin|Coord Accounts\ncleo||None|science\n");
  m_tresor.import(tree_with("science"), {"--as-of", "2025-02-01"});
  m_tresor.set("TRESOR_PROXY_SECRET", "the-secret-of-the-proxy");
  m_tresor.set("TRESOR_SETTINGS", m_tresor.scratch().write("settings.toml", "[serve]\nuser_header = \"X-User\"\n"
                                                                            "trusted_proxies = [\"127.0.0.1\"]\n"));
  const test::Server server(m_tresor);
  const auto ask = [&](std::string_view user, const std::string& target) {
    return server.get("/api/v1/" + target,
                      fmt::format("X-User: {}\r\nX-Tresor-Proxy-Secret: the-secret-of-the-proxy\r\n", user));
  };
  EXPECT_THAT(column(ask("ada", "usage?by=status").rows(), "status"), ElementsAre("staff"));
  EXPECT_THAT(column(ask("cleo", "usage?by=status").rows(), "status"), ElementsAre("emeritus", "staff"));
  EXPECT_THAT(ask("ada", "session").body, HasSubstr(R"("status")"));
  for (const char* target :
       {"session", "names?kind=status", "usage?where=status%3Demeritsu", "usage?by=status&user=zed"}) {
    const test::Reply reply = ask("ada", target);
    EXPECT_EQ(reply.status, 200) << target;
    EXPECT_THAT(reply.head + reply.body, Not(HasSubstr("emeritus"))) << target;
  }
  EXPECT_EQ(ask("ada", "org/show").status, 403);
  EXPECT_EQ(ask("cleo", "org/history").status, 403);
}

TEST_F(Organisation, ABackupHasItAndALostJournalIsNoticed) {
  const std::string copy = m_tresor.scratch().path() / "copy";
  m_tresor.output({"backup", copy});
  std::filesystem::remove(m_tresor.store() / "bank.sqlite");
  EXPECT_THAT(m_tresor.run({"usage", "--by", "status"}).errors, HasSubstr("journal"));
  EXPECT_EQ(m_tresor.run({"verify"}).exit_code, 1);
  EXPECT_THAT(column(m_tresor.rows({"usage", "--by", "status", "--store", copy}), "status"),
              ElementsAre("emeritus", "staff"));
}

TEST_F(Organisation, AnExportHasOnlyTheAttributesOfItsJobsAndNoneUnderPseudonyms) {
  const Path own = m_tresor.scratch().path() / "own";
  m_tresor.output({"export", own, "--user", "ada"});
  const std::string attributes = read_file(own / "attributes/data.parquet");
  EXPECT_THAT(attributes, HasSubstr("staff"));
  EXPECT_THAT(attributes, Not(HasSubstr("emeritus")));
  const Path hidden = m_tresor.scratch().path() / "hidden";
  m_tresor.output({"export", hidden, "--pseudonymise"});
  EXPECT_FALSE(std::filesystem::exists(hidden / "attributes"));
}

} // namespace tresor::organisation_cli_test
