#pragma once

#include "sources/sink.hpp"
#include "store/segments/rollups.hpp"
#include "store/write/staging.hpp"

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

namespace tresor::ingest {

class Source;

// What the sources of one import share.
struct ImportState {
  // The rows that name the same cluster, or none.
  struct Group {
    std::string cluster;
    Instant first_gpu_job = k_max_time;
    Instant last_missed_gpu_job = k_min_time;
    Window period{k_max_time, k_min_time};
  };

  // The jobs that a thread has read last, all of one source and group. Threads that took the common locks for each row
  // would mostly wait for one another.
  struct Pending {
    Source* source = nullptr;
    size_t number = 0;
    Group group; // Its cluster is spelt as in the source.
    Instant attested = 0;
    int64_t steps = 0;
    bool has_jobs = false;
  };
  struct alignas(64) ThreadBuffer {
    std::mutex mutex;
    Pending pending;
    store::Staging::RowBuffer row_buffer;
  };

  explicit ImportState(const Path& scratch) : scratch_directory(scratch), staging(scratch) {}

  // Call it before reading the members below or those of a source.
  void flush_thread_buffers();

  Instant clock = now(); // Records are checked against it.
  Path scratch_directory;
  store::Staging staging;
  std::function<const Zone&(std::string_view cluster)> zone_of;
  std::function<void(const std::string& source)> check_unnamed; // Throws if the source must name its cluster.
  bool skips_bad_rows = false;
  std::array<ThreadBuffer, 8> thread_buffers; // Assigned to threads in turn, so two seldom share one.

  std::mutex mutex; // Guards what follows, and the sources' own members.
  std::deque<Group> groups;
  std::vector<std::string> notes;
  std::optional<File> bad_rows_file;
  int64_t bad_rows = 0;
  int64_t steps = 0;
};

// Stages the records of one file or one sync, and learns from them when it was taken.
class Source : public sources::RecordSink {
public:
  static constexpr size_t k_no_group = SIZE_MAX;

  struct Change {
    size_t group;
    FactChange apply;
  };

  Source(ImportState& import_state, uint32_t number, std::string name, std::optional<Instant> taken);

  const Zone& zone(std::string_view cluster) override;
  void job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) override;
  void rollup(std::string_view cluster, const model::Rollup& rollup) override;
  void change_facts(std::string_view cluster, FactChange change) override;
  void attest(Instant moment) override;
  void bad_row(int64_t line, std::string_view row, std::string_view cause) override;
  void note(std::string text) override;

  const std::string& name() const { return m_name; }
  std::optional<Instant> taken() const { return m_taken; }
  Instant attested() const { return m_attested; }
  const std::vector<Change>& changes() const { return m_changes; }
  std::map<size_t, store::RollupStaging>& rollups() { return m_rollups; } // By group.

  // Each group that it added to, and whether with rows of jobs.
  const std::map<size_t, bool>& groups() const { return m_groups; }

private:
  friend ImportState;
  size_t group_of(std::string_view cluster);
  static void flush(ImportState::ThreadBuffer& buffer);

  ImportState& m_state;
  uint32_t m_number;
  std::string m_name;
  std::optional<Instant> m_taken;
  Instant m_attested = 0;
  std::vector<Change> m_changes;
  std::map<size_t, bool> m_groups;
  std::map<size_t, store::RollupStaging> m_rollups;
};

} // namespace tresor::ingest
