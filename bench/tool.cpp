// What the benchmarks need at full speed:
//   bench-tool sql STATEMENT       runs plain DuckDB, the peer
//   bench-tool jobs COUNT DAYS     prints sacct output for a cluster whose history ends on 2026-01-01
//   bench-tool conf COUNT DAYS     prints its slurm.conf

#include "base/text.hpp"
#include "base/time.hpp"

#include <cstdio>
#include <cstdlib>
#include <random>

#include <duckdb.h>
#include <fmt/format.h>

namespace {

using namespace tresor;

constexpr Instant k_history_end = 1767225600;
constexpr int64_t k_slots_per_node = 4;
constexpr int64_t k_accounts = 1000;

int run_sql(const char* sql) {
  duckdb_database database = nullptr;
  duckdb_connection connection = nullptr;
  duckdb_result result{};
  duckdb_open(nullptr, &database);
  duckdb_connect(database, &connection);
  if (duckdb_query(connection, sql, &result) != DuckDBSuccess) {
    fmt::println(stderr, "{}", duckdb_result_error(&result));
    return 1;
  }
  for (idx_t row = 0; row < duckdb_row_count(&result); ++row) {
    for (idx_t column = 0; column < duckdb_column_count(&result); ++column) {
      const char* text = duckdb_value_varchar(&result, column, row);
      fmt::print("{}{}", text != nullptr ? text : "", column + 1 < duckdb_column_count(&result) ? '|' : '\n');
    }
  }
  return 0;
}

// A node has 64 CPUs in four slots, and the last eighth of the nodes have a GPU in each. Jobs take the slots in turn
// and end before their slot's next turn, so no node is ever overfull.
struct History {
  int64_t jobs;
  int64_t seconds;
  int64_t nodes = std::max<int64_t>(jobs * 365 * k_day / seconds / 4000, 16);
  int64_t first_gpu_node = nodes - nodes / 8;

  void print_configuration() const {
    fmt::println("ClusterName=bench\nSelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nGresTypes=gpu\n"
                 "AccountingStorageTRES=gres/gpu,gres/gpu:a100");
    fmt::println("NodeName=n[00000-{:05}] CPUs=64 RealMemory=256000 Features=rome,ib", first_gpu_node - 1);
    fmt::println("NodeName=n[{:05}-{:05}] CPUs=64 RealMemory=512000 Gres=gpu:a100:4 Features=rome,a100", first_gpu_node,
                 nodes - 1);
    fmt::println("PartitionName=cpu Nodes=n[00000-{:05}] Default=YES", first_gpu_node - 1);
    fmt::println("PartitionName=gpu Nodes=n[{:05}-{:05}]", first_gpu_node, nodes - 1);
  }

  void print_jobs() const {
    fmt::println("JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|JobName|State|ExitCode|Submit|Eligible|Start|End|"
                 "Elapsed|Timelimit|NNodes|NCPUS|ReqMem|NodeList|ReqTRES|AllocTRES");
    const Zone& zone = Zone::named("UTC");
    std::mt19937_64 random(1);
    const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % static_cast<uint64_t>(limit)); };
    const int64_t longest = std::max<int64_t>(nodes * k_slots_per_node * seconds / jobs * 3 / 4, 2);
    for (int64_t job = 0, node = 0; job < jobs; ++job) {
      const bool has_gpu = node >= first_gpu_node;
      const int64_t width = std::min(below(20) == 0 ? 2 + below(3) : 1, (has_gpu ? nodes : first_gpu_node) - node);
      const int64_t user = below(3 * k_accounts) * below(1000) / 1000;
      const int64_t cpus = width << below(5);
      const Instant start = k_history_end - seconds + job * (seconds - longest) / jobs;
      const int64_t elapsed = 1 + below(longest);
      const std::string submit = zone.local_iso(start - below(600));
      const std::string gpus = has_gpu ? fmt::format("gres/gpu:a100={0},gres/gpu={0},", width) : "";
      const std::string tres = fmt::format("billing={0},cpu={0},{1}mem={2}M,node={3}", cpus, gpus, cpus * 2000, width);
      const bool has_failed = below(10) == 0;
      fmt::println(
          "{0}|{0}|bench|user{1}|project{2}|{3}|{4}|run_{5}|{6}|{7}|{7}|{8}|{9}|{10}|12:00:00|{11}|{12}|{13}M|"
          "{14}|{15}|{15}",
          1000 + job % 67'000'000, user, user % k_accounts, has_gpu ? "gpu" : "cpu", below(8) == 0 ? "high" : "normal",
          below(5000), has_failed ? "FAILED|1:0" : "COMPLETED|0:0", submit, zone.local_iso(start),
          zone.local_iso(start + elapsed), format_duration(elapsed), width, cpus, cpus * 2000,
          width == 1 ? fmt::format("n{:05}", node) : fmt::format("n[{:05}-{:05}]", node, node + width - 1), tres);
      node = (node + width) % nodes;
    }
  }
};

int run(const std::vector<std::string>& words) {
  if (words.size() == 2 && words[0] == "sql") {
    return run_sql(words[1].c_str());
  }
  if (words.size() != 3 || parse_int(words[1]) < 1 || parse_int(words[2]) < 1) {
    fmt::println(stderr, "usage: bench-tool sql STATEMENT | jobs COUNT DAYS | conf COUNT DAYS");
    return 2;
  }
  const History history{*parse_int(words[1]), *parse_int(words[2]) * k_day};
  words[0] == "conf" ? history.print_configuration() : history.print_jobs();
  return 0;
}

} // namespace

// Like tresor, it ends without taking DuckDB down.
int main(int argc, char** argv) { // NOLINT(bugprone-exception-escape)
  const int code = run({argv + 1, argv + argc});
  std::fflush(stdout);
  std::quick_exit(code);
}
