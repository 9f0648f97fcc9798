// The tables of sacctmgr and sshare, and the file of sacctmgr dump.
#include "base/error.hpp"
#include "model/accounting.hpp"
#include "support/collecting_sink.hpp"
#include "support/memory_facts.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class AccountingFiles : public testing::Test {
protected:
  void read(std::string text) {
    CollectingSink sink;
    sink.read(std::move(text));
    for (const sources::RecordSink::FactChange& change : sink.changes) {
      change(m_facts, 1);
    }
  }

  // Each as "account user".
  std::vector<std::string> coordinators() const {
    std::vector<std::string> pairs;
    for (const model::Coordinator& coordinator : m_facts.all<model::Coordinator>()) {
      if (coordinator.deleted == 0) {
        pairs.push_back(fmt::format("{} {}", *coordinator.account, *coordinator.user));
      }
    }
    return pairs;
  }

  std::vector<std::string> administrators() const {
    std::vector<std::string> names;
    for (const model::SlurmUser& user : m_facts.all<model::SlurmUser>()) {
      if (user.deleted == 0 && user.admin_level != "None") {
        names.push_back(*user.name);
      }
    }
    return names;
  }

  // Each as "account/user<parent shares qos".
  std::vector<std::string> associations() const {
    std::vector<std::string> lines;
    for (const model::Association& one : m_facts.all<model::Association>()) {
      lines.push_back(fmt::format("{}/{}<{} {} {}", *one.account, *one.user, one.parent_account.value_or(""),
                                  one.shares.value_or(-1), one.qos.value_or("")));
    }
    return lines;
  }

private:
  MemoryFacts m_facts;
};

TEST_F(AccountingFiles, ALaterListOfUsersRevokesWhatItNoLongerShows) {
  read("User|Admin|Coord Accounts\nada|None|bio,mech\nben|Operator|mech\nroot|Administrator|\n");
  read("User|Admin|Coord Accounts\nada|None|mech\n");
  EXPECT_THAT(coordinators(), ElementsAre("mech ada", "mech ben"));
  read("User|Admin|Coord Accounts\nada|None|\nroot|Administrator|\n");
  EXPECT_THAT(coordinators(), IsEmpty());
  EXPECT_THAT(administrators(), ElementsAre("root"));
}

TEST_F(AccountingFiles, AListOfAccountsRevokesOnlyTheirCoordinators) {
  read("User|Admin|Coord Accounts\nada|None|bio,mech\n");
  read("Account|Descr|Org|Coord Accounts\nbio|bio|life|ben\n");
  EXPECT_THAT(coordinators(), ElementsAre("bio ben", "mech ada"));
}

TEST_F(AccountingFiles, UsersCoordinateBelowAnAccountWithTheFlag) {
  const auto dump = [](int flags) {
    return fmt::format(R"sql(
INSERT INTO acct_coord_table (acct, user, deleted) VALUES ('mech', 'cy', 0);
INSERT INTO c_assoc_table (id_assoc, acct, user, `partition`, parent_acct, flags, deleted) VALUES
  (1, 'root', '', '', '', 0, 0), (2, 'life', '', '', 'root', {}, 0), (3, 'bio', '', '', 'life', 0, 0),
  (4, 'bio', 'ada', '', '', 0, 0), (5, 'mech', '', '', 'root', 0, 0), (6, 'mech', 'ben', '', '', 0, 0),
  (7, 'life', 'dan', '', '', 0, 1);
INSERT INTO c_job_table (job_db_inx, id_job) VALUES (1, 1);
)sql",
                       flags);
  };
  read(dump(1 << 16));
  EXPECT_THAT(coordinators(), ElementsAre("bio ada", "mech cy"));
  read(dump(0));
  EXPECT_THAT(coordinators(), ElementsAre("mech cy"));
}

TEST_F(AccountingFiles, ADumpGivesTheTreeSharesQosAndRights) {
  read(R"(# To edit this file start with a cluster line
Cluster - 'alpha':Fairshare=1:QOS='high,normal'
Parent - 'root'
User - 'root':DefaultAccount='root':AdminLevel='Administrator':Fairshare=1
Account - 'life':Description='life: # all of it':Fairshare=10:QOS='+long,-high'
Parent - 'life'
User - 'ada':DefaultAccount='life':Coordinator='life':Fairshare=2
)");
  EXPECT_THAT(associations(), ElementsAre("life/<root 10 long,normal", "life/ada< 2 long,normal",
                                          "root/< 1 high,normal", "root/root< 1 high,normal"));
  EXPECT_THAT(coordinators(), ElementsAre("life ada"));
  EXPECT_THAT(administrators(), ElementsAre("root"));
  EXPECT_THAT([&] { read("Cluster - 'alpha'\nParent - 'root\nAccount - 'a'\n"); },
              testing::ThrowsMessage<Error>(HasSubstr("input:2: a quotation mark is not closed")));
}

TEST_F(AccountingFiles, SshareGivesSharesAndTheTreeInBothLayouts) {
  read("Account|User|RawShares|NormShares|RawUsage\nroot|||0.0|5\n life||10|0.5|5\n  life|ada|3|1.0|5\n");
  const std::vector<std::string> parsable = associations();
  EXPECT_THAT(parsable, ElementsAre("life/<root 10 ", "life/ada< 3 ", "root/< -1 "));
  read("Account                    User  RawShares  NormShares \n"
       "-------------------- ---------- ---------- ----------- \n"
       "root                                          0.000000 \n"
       " life                                   20    0.500000 \n"
       "  life                      ada          4    1.000000 \n");
  EXPECT_THAT(associations(), ElementsAre("life/<root 20 ", "life/ada< 4 ", "root/< -1 "));
}

} // namespace
} // namespace tresor::test
