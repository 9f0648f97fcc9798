// What a sync reads beside jobs, as the store then holds it.
#include "ingest/import.hpp"
#include "model/accounting.hpp"
#include "sources/current_facts.hpp"
#include "sources/formats.hpp"
#include "sources/sacctmgr.hpp"
#include "sources/slurmdbd/connection.hpp"
#include "store/snapshot.hpp"
#include "support/program.hpp"

#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace tresor::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

class Accounting : public testing::Test {
protected:
  void give(Instant as_of, const std::function<void(sources::RecordSink&)>& source) const {
    ingest::Import import(m_scratch.path(), {.zone = "UTC"});
    source(import.add_source("input", as_of));
    import.commit();
  }

  void import(std::string text, Instant as_of = 1) const {
    Input input = Input::of_text("input", std::move(text));
    give(as_of, [&](sources::RecordSink& sink) {
      sources::read_source(input, {{}, std::filesystem::temp_directory_path()}, sink);
    });
  }

  void follow(std::string answer, Instant as_of) const {
    Input input = Input::of_text("input", std::move(answer));
    give(as_of, [&](sources::RecordSink& sink) {
      sources::read_sacctmgr_answer(input, "c", true, sink);
      sources::give_followed(sink, "c");
    });
  }

  template <typename Fact>
  std::vector<Fact> stored() const {
    const store::Snapshot snapshot(m_scratch.path());
    return snapshot.facts(snapshot.cluster("c")).all<Fact>();
  }

  ScratchDirectory m_scratch;
};

TEST_F(Accounting, ReadsEachTableOfSacctmgr) {
  import("Cluster|Account|User|Partition|Share|GrpTRESMins|\r\nc|root|||1||\r\nc| science|||parent|cpu=60,mem=2G|\r\n"
         "c|  physics|||1||\r\nc|   physics|ada|gpu|1||\r\nc| arts|||1||\r\n");
  import("ID|Name|Flags|UsageFactor\n6|grant|DenyOnLimit,NoDecay|0.500000\n\nType|Name|ID\ngres|gpu|1001\n"
         "User|Admin|Coord Accounts\nada|Operator|physics\n");
  import("Cluster|NodeName|TimeStart|TimeEnd|State|Reason|TRES\nc|n1|1970-01-02T00:00:00|Unknown|DOWN*|a | b|cpu=8\n");
  import("Cluster|ID|Name|TimeStart|TimeEnd|Flags|Assocs\nc|1|m|100|200|MAINT,IGNORE_JOBS,MAGNETIC|2,3\n");

  const auto parent = [](const char* name) { return Field(&model::Association::parent_account, Name(name)); };
  EXPECT_THAT(stored<model::Association>(),
              ElementsAre(parent("root"), parent("science"), Field(&model::Association::partition, Name("gpu")),
                          Field(&model::Association::account, Name("root")), parent("root")));
  EXPECT_EQ(stored<model::Association>().back().grp_tres_mins, "cpu=60,mem=2048");
  EXPECT_EQ(stored<model::Qos>().at(0).flags, model::Qos::k_no_decay | 1 << 6);
  EXPECT_EQ(stored<model::TresType>().at(0).name, "gres/gpu");
  EXPECT_EQ(stored<model::SlurmUser>().at(0).admin_level, "Operator");
  EXPECT_EQ(stored<model::Coordinator>().at(0).account, "physics");
  const model::Event event = stored<model::Event>().at(0);
  EXPECT_EQ(std::tuple(event.start, event.end, event.state, event.reason), std::tuple(k_day, 0, 2049, "a | b"));
  EXPECT_EQ(stored<model::Reservation>().at(0).flags,
            model::Reservation::k_maintenance | model::Reservation::k_ignore_jobs | int64_t{1} << 32);
  EXPECT_THAT([&] { import("Type|Name|ID\ncpu||one\n"); },
              testing::ThrowsMessage<Error>(HasSubstr("input:2: ID is 'one'")));
}

TEST_F(Accounting, PassesOverTheCommandAboveAnAnswer) {
  import("$ sacctmgr -P show event\nCluster|NodeName|TimeStart|Reason\nc|n1|100|see sacctmgr show event\n");
  EXPECT_EQ(stored<model::Event>().at(0).reason, "see sacctmgr show event");
}

TEST_F(Accounting, ReadsWhatASpreadsheetSaved) {
  import("Cluster,NodeName,TimeStart,TRES,Reason\nc,n1,1970-01-02 00:00,\"cpu=8,node=1\",\"sacctmgr \"\"x\"\"\"\n");
  const model::Event event = stored<model::Event>().at(0);
  EXPECT_EQ(std::tuple(event.start, event.tres, event.reason), std::tuple(k_day, "cpu=8,node=1", "sacctmgr \"x\""));
  import("QOS of our cluster;;;\r\n;;;\r\nid;name;flags;usage factor\r\n6;grant;DenyOnLimit,nodecay;0.5\r\n;;;\r\n");
  import("Cluster,ID,Name,Time Start,time_end\nc,1,course,100,200\n");
  EXPECT_THAT(stored<model::Qos>(),
              ElementsAre(testing::AllOf(Field(&model::Qos::flags, model::Qos::k_no_decay | 1 << 6),
                                         Field(&model::Qos::usage_factor, "0.5"))));
  EXPECT_THAT(stored<model::Reservation>(), ElementsAre(Field(&model::Reservation::end, 200)));

  EXPECT_THAT([&] { import("Cluster,NodeName,TimeStart,TRES,Reason\nc,n1,100,cpu=8,node=1,x\n"); },
              testing::ThrowsMessage<Error>(HasSubstr("input:2: the row has 6 fields")));
  EXPECT_THAT([&] { import("Title\nID;Name;UsageFactor\n6;grant;0,5\n"); },
              testing::ThrowsMessage<Error>(HasSubstr("input:3: UsageFactor is '0,5'")));
}

TEST_F(Accounting, TakesNoRowForAHeader) {
  import("Cluster|User|Def Acct|Admin\nc|user|admin|None\nc|zoe|admin|Operator\n");
  EXPECT_THAT(stored<model::SlurmUser>(), ElementsAre(Field(&model::SlurmUser::admin_level, "None"),
                                                      Field(&model::SlurmUser::admin_level, "Operator")));
}

TEST_F(Accounting, KeepsTheLatestValueOfEachMemberInAnyOrder) {
  const std::array<model::Qos, 4> views{model::Qos{.name = "q", .id = 1, .flags = 1, .usage_factor = "1"},
                                        model::Qos{.name = "q", .id = 2, .flags = 2},
                                        model::Qos{.name = "q", .flags = 3}, model::Qos{.name = "q"}};
  std::array<size_t, 4> order{0, 1, 2, 3};
  give(1, [&](sources::RecordSink& sink) {
    sink.change_facts("c", [&](model::WritableFacts& facts, Instant /*as_of*/) {
      for (int name = 0; name < 24; ++name, std::ranges::next_permutation(order)) {
        for (const size_t age : order) {
          model::Qos view = views.at(age);
          view.name = std::to_string(name);
          facts.put(view, static_cast<Instant>(age));
        }
      }
    });
  });
  EXPECT_THAT(stored<model::Qos>(),
              testing::AllOf(testing::SizeIs(24),
                             testing::Each(testing::AllOf(Field(&model::Qos::id, 2), Field(&model::Qos::flags, 3),
                                                          Field(&model::Qos::usage_factor, "1")))));
}

TEST_F(Accounting, KeepsAnExactNodeState) {
  import("Cluster|NodeName|TimeStart|StateRaw\nc|n1|100|516\n", 1);
  import("Cluster|NodeName|TimeStart|State\nc|n1|100|DRAIN\n", 2);
  EXPECT_EQ(stored<model::Event>().at(0).state, 516);
}

TEST_F(Accounting, RetiresWhatSlurmNoLongerLists) {
  follow("User|Admin|Coord Accounts\nada|None|physics\nName|TimeStart\npurged|100\nmoved|900\n", 500);
  follow("User|Admin|Coord Accounts\nada|None|\nName|TimeStart\nmoved|950\n", 1000);
  EXPECT_THAT(stored<model::Coordinator>(), ElementsAre(Field(&model::Coordinator::deleted, 1)));
  EXPECT_THAT(stored<model::Reservation>(),
              ElementsAre(Field(&model::Reservation::start, 950), Field(&model::Reservation::start, 100)));
}

TEST_F(Accounting, InheritsQosDownTheTree) {
  import("INSERT INTO qos_table (id, name) VALUES (1, 'normal'), (2, 'long'), (3, 'high');"
         "INSERT INTO c_assoc_table (id_assoc, acct, user, parent_acct, qos, delta_qos, def_qos_id) VALUES"
         "(1, 'root', '', '', ',1,2,', '', 1), (2, 'a', '', 'root', '', ',+3,-2', NULL), (3, 'a', 'ada', '', '', '', "
         "NULL);");
  const model::Association ada = stored<model::Association>().at(1);
  EXPECT_EQ(ada.qos, "high,normal");
  EXPECT_EQ(ada.default_qos, "normal");
}

// The model is a map in which the latest as-of time wins, whatever the order of the imports.
TEST_F(Accounting, MergesRollupsAsAMapWould) {
  using Key = std::tuple<std::string, Instant, int64_t, std::string>;
  std::map<Key, std::pair<Instant, int64_t>> model;
  std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
  for (const Instant as_of : {20, 10, 30, 30}) {
    give(as_of, [&](sources::RecordSink& sink) {
      for (int64_t seconds = 0; seconds < 100; ++seconds) {
        const bool is_cluster = random() % 4 == 0;
        const model::Rollup rollup{.subject = is_cluster ? "cluster" : "association",
                                   .period = "hour",
                                   .start = random() % 10 * k_day,
                                   .id = is_cluster ? Int() : UINT32_MAX - random() % 5,
                                   .tres = random() % 2 == 0 ? "cpu" : "gres/gpu",
                                   .allocated_seconds = seconds,
                                   .idle_seconds = is_cluster ? seconds + 1 : Int()};
        sink.rollup("c", rollup);
        auto& kept = model[Key(*rollup.subject, *rollup.start, rollup.id.value_or(0), *rollup.tres)];
        kept = as_of >= kept.first ? std::pair(as_of, seconds) : kept;
      }
    });
  }
  const Window window{k_day, 9 * k_day};
  std::erase_if(model, [&](const auto& entry) { return !window.contains(std::get<1>(entry.first)); });
  const store::Snapshot snapshot(m_scratch.path());
  snapshot.scan_rollups(snapshot.cluster("c"), "hour", window, [&](const model::Rollup& rollup) {
    const auto entry = model.extract(Key(*rollup.subject, *rollup.start, rollup.id.value_or(0), *rollup.tres));
    ASSERT_TRUE(entry);
    EXPECT_EQ(rollup.allocated_seconds, entry.mapped().second);
    EXPECT_EQ(rollup.idle_seconds, rollup.id ? Int() : entry.mapped().second + 1);
  });
  EXPECT_TRUE(model.empty());
}

TEST(ServerUrl, HasDefaults) {
  EXPECT_EQ(sources::slurmdbd::parse_server_url("mysql://a@db").address(), "db:3306/slurm_acct_db");
  const sources::slurmdbd::Server server = sources::slurmdbd::parse_server_url("mariadb://a@b@[::1]:7/x");
  EXPECT_EQ(std::tuple(server.user, server.host, server.port, server.database), std::tuple("a@b", "::1", 7U, "x"));
  EXPECT_THROW(sources::slurmdbd::parse_server_url("mysql://a@db:70000"), CallError);
}

} // namespace
} // namespace tresor::test
