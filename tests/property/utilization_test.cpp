// Compares `utilization` on random clusters with a model that looks at every node in every second.
#include "ingest/import.hpp"
#include "model/accounting.hpp"
#include "sources/formats.hpp"
#include "support/program.hpp"
#include "usage/hardware/reports.hpp"

#include <array>
#include <random>

#include <gmock/gmock.h>

namespace tresor::test {
namespace {

constexpr Instant k_origin = 1740787200; // 2025-03-01T00:00:00 in UTC.
constexpr int64_t k_length = 3 * k_hour;
constexpr int k_nodes = 6;

using Amounts = std::array<int64_t, 3>;
constexpr std::array k_tres{"cpu", "mem", "gres/gpu"};
constexpr std::array k_keys{"capacity_seconds",     "allocated_seconds", "down_seconds",
                            "planned_down_seconds", "idle_seconds",      "stranded_seconds"};
using Sums = std::map<std::string, std::array<int64_t, k_keys.size()>>;

struct Second {
  Amounts held{};
  bool is_present = true;
  bool is_down = false;
  bool is_in_maintenance = false;
};

Amounts size_of(int node) {
  if (node < 3) {
    return {4, 400, 0};
  }
  return node < 5 ? Amounts{4, 800, 2} : Amounts{8, 400, 4};
}

class World {
public:
  World(unsigned seed, sources::RecordSink& sink) : m_random(seed), m_sink(sink) {
    const Window late = span(k_hour);
    sink.fact("c", model::Event{"", k_origin, late.to, 0, "", "n[0-4]"});
    sink.fact("c", model::Event{"", late.to, 0, 0, "", "n[0-5]"});
    each_second(5, {k_origin, late.to}, [](Second& second) { second.is_present = false; });
    for (int node = 0; node < k_nodes; ++node) {
      const Window outage = span(k_hour / 2);
      sink.fact("c", model::Event{fmt::format("n{}", node), outage.from, outage.to, 1});
      each_second(node, outage, [](Second& second) { second.is_down = true; });
    }
    for (const std::string name : {"one", "two"}) {
      const Window work = span(k_hour / 2);
      sink.fact("c", model::Reservation{.name = name,
                                        .start = work.from,
                                        .end = work.to,
                                        .flags = model::Reservation::k_maintenance,
                                        .node_list = "n[2-3]"});
      each_second(2, work, [](Second& second) { second.is_in_maintenance = true; });
      each_second(3, work, [](Second& second) { second.is_in_maintenance = true; });
    }
    for (int id = 1; id <= 120; ++id) {
      try_job(id);
    }
  }

  Sums sums(const std::function<std::string(int node)>& group_of) const {
    Sums sums;
    for (int node = 0; node < k_nodes; ++node) {
      const Amounts size = size_of(node);
      for (size_t tres = 0; tres < k_tres.size(); ++tres) {
        for (int64_t hour = 0; hour < k_length / k_hour; ++hour) {
          auto& [capacity, allocated, down, planned, idle, stranded] =
              sums[fmt::format("{} 2025-03-01T0{}:00:00+00:00 {}", group_of(node), hour, k_tres.at(tres))];
          for (const Second& second : std::span(m_seconds.at(node)).subspan(hour * k_hour, k_hour)) {
            const int64_t unused = second.is_present ? size.at(tres) - second.held.at(tres) : 0;
            const bool is_full = second.held[0] == size[0] || second.held[1] == size[1];
            capacity += second.is_present ? size.at(tres) : 0;
            allocated += second.held.at(tres);
            int64_t& outside_maintenance = second.is_down ? down : idle;
            (second.is_in_maintenance ? planned : outside_maintenance) += unused;
            stranded += tres == 2 && is_full && !second.is_in_maintenance ? unused : 0;
          }
        }
      }
    }
    std::erase_if(sums, [](const auto& entry) { return entry.second[0] == 0; });
    return sums;
  }

private:
  int64_t below(int64_t limit) { return static_cast<int64_t>(m_random() % static_cast<uint64_t>(limit)); }

  Window span(int64_t longest) {
    const int64_t length = 3 + below(longest);
    const Instant from = k_origin + below(k_length - length);
    return {from, from + length};
  }

  void each_second(int node, Window span, const std::function<void(Second&)>& change) {
    std::ranges::for_each(std::span(m_seconds.at(node)).subspan(span.from - k_origin, span.seconds()), change);
  }

  // A job takes the same of each of its nodes, and GPUs only of those that have any.
  void try_job(int id) {
    const Window run = span(k_hour / 2);
    const Window pause{run.from + 1, run.from + 1 + (id % 4 == 0 ? below(run.seconds() - 2) : 0)};
    const int first = static_cast<int>(below(k_nodes));
    const int last = std::min(first + static_cast<int>(below(3)), k_nodes - 1);
    const Amounts wanted{1 + below(4), 100 * (1 + below(4)), below(3)};
    const auto on = [&](int node) { return Amounts{wanted[0], wanted[1], std::min(wanted[2], size_of(node)[2])}; };
    bool fits = true;
    for (int node = first; node <= last; ++node) {
      each_second(node, run, [&](const Second& second) {
        for (size_t tres = 0; tres < k_tres.size(); ++tres) {
          fits &= second.is_present && !second.is_down &&
                  second.held.at(tres) + on(node).at(tres) <= size_of(node).at(tres);
        }
      });
    }
    Amounts total{};
    for (int node = first; fits && node <= last; ++node) {
      const Amounts share = on(node);
      const auto add = [&](Amounts& sum) { std::ranges::transform(sum, share, sum.begin(), std::plus()); };
      each_second(node, {run.from, pause.from}, [&](Second& second) { add(second.held); });
      each_second(node, {pause.to, run.to}, [&](Second& second) { add(second.held); });
      add(total);
    }
    const std::string tres = fmt::format("cpu={},gres/gpu={},mem={}", total[0], total[2], total[1]);
    const std::string nodes = first == last ? fmt::format("n{}", first) : fmt::format("n[{}-{}]", first, last);
    const std::string pauses = fmt::format("{}-{}", pause.from, pause.to);
    if (fits) {
      m_sink.job("c",
                 {.id = id,
                  .base_id = id,
                  .submit = k_origin,
                  .state = "COMPLETED",
                  .start = run.from,
                  .end = run.to,
                  .suspensions = pauses,
                  .tres_alloc = tres,
                  .node_list = nodes,
                  .origin = model::origin::k_database},
                 {});
    }
  }

  std::mt19937_64 m_random;
  sources::RecordSink& m_sink;
  std::vector<std::vector<Second>> m_seconds{k_nodes, std::vector<Second>(k_length)};
};

Sums reported(const usage::Site& site, const std::string& by) {
  Table table;
  usage::report_utilization(site, {{.from = "2025-03-01T00:00", .to = "2025-03-01T03:00"}, {by, "hour"}}, table);
  Sums sums;
  for (size_t row = 0; row < table.rows().size(); ++row) {
    const auto text = [&](std::string_view key) { return std::get<std::string>(table.at(row, key)); };
    std::ranges::transform(k_keys, sums[fmt::format("{} {} {}", text(by), text("hour"), text("tres"))].begin(),
                           [&](std::string_view key) { return std::get<int64_t>(table.at(row, key)); });
  }
  return sums;
}

TEST(Utilization, AgreesWithAModelOfEverySecond) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(seed);
    const ScratchDirectory scratch;
    std::optional<ingest::Import> import(std::in_place, scratch.path() / "store", ingest::ImportOptions{.zone = "UTC"});
    Input conf = Input::of_text("slurm.conf", "ClusterName=c\nNodeName=n[0-2] CPUs=4 RealMemory=400\n"
                                              "NodeName=n[3-4] CPUs=4 RealMemory=800 Gres=gpu:2\n"
                                              "NodeName=n5 CPUs=8 RealMemory=400 Gres=gpu:4\n");
    sources::read_source(conf, {}, import->add_source("slurm.conf"));
    const World world(seed, import->add_source("model", k_origin + k_length));
    import->commit();
    import.reset();

    const store::Snapshot snapshot(scratch.path() / "store");
    const Settings by_hardware =
        Settings::parse("[classes.big]\nmin_cpus = 8\n[classes.small]\nmin_cpus = 1", "settings");
    const Settings by_name =
        Settings::parse("[classes.odd]\nnodes = 'n[1,3,5]'\n[classes.even]\nmin_cpus = 1", "settings");
    EXPECT_EQ(reported({snapshot, by_hardware}, "node"), world.sums([](int node) { return fmt::format("n{}", node); }));
    EXPECT_EQ(reported({snapshot, by_hardware}, "class"),
              world.sums([](int node) { return node == 5 ? "big" : "small"; }));
    EXPECT_EQ(reported({snapshot, by_name}, "class"),
              world.sums([](int node) { return node % 2 == 1 ? "odd" : "even"; }));
  }
}

} // namespace
} // namespace tresor::test
