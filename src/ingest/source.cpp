#include "ingest/source.hpp"

#include "base/error.hpp"
#include "base/optional.hpp"
#include "base/text.hpp"
#include "derive/gpu_tracking.hpp"
#include "ingest/row_evidence.hpp"
#include "model/plausibility.hpp"

#include <algorithm>
#include <atomic>

namespace tresor::ingest {
namespace {

constexpr size_t k_most_clusters = 1000;
constexpr size_t k_most_notes = 50;

// What a row with plausible times shows about its cluster.
ImportState::Group evidence_of(const model::Job& job, Instant latest) {
  ImportState::Group evidence{.first_gpu_job = moment_showing_gpus(job)};
  if (derive::misses_its_gpus(job)) {
    evidence.last_missed_gpu_job = job.start.value_or(0);
  }
  if (const Int earliest = first_known(known_time(job.submit), known_time(job.start))) {
    evidence.period = {*earliest, std::max(latest, *earliest)};
  }
  return evidence;
}

void widen(ImportState::Group& group, const ImportState::Group& more) {
  group.first_gpu_job = std::min(group.first_gpu_job, more.first_gpu_job);
  group.last_missed_gpu_job = std::max(group.last_missed_gpu_job, more.last_missed_gpu_job);
  group.period = {std::min(group.period.from, more.period.from), std::max(group.period.to, more.period.to)};
}

} // namespace

void ImportState::flush_thread_buffers() {
  std::ranges::for_each(thread_buffers, Source::flush);
}

Source::Source(ImportState& import_state, uint32_t number, std::string name, std::optional<Instant> taken)
    : m_state(import_state), m_number(number), m_name(std::move(name)), m_taken(taken) {}

size_t Source::group_of(std::string_view cluster) {
  auto& groups = m_state.groups;
  const auto found = std::ranges::find_if(
      groups, [&](const ImportState::Group& group) { return equals_ignoring_case(group.cluster, cluster); });
  const auto group = static_cast<size_t>(found - groups.begin());
  if (group == groups.size()) {
    if (group == k_most_clusters) {
      throw Error("{}: it names more than {} clusters", m_name, k_most_clusters);
    }
    groups.push_back({lower(cluster)});
  }
  if (m_groups.try_emplace(group, false).second && cluster.empty()) {
    m_state.check_unnamed(m_name);
  }
  return group;
}

const Zone& Source::zone(std::string_view cluster) {
  return m_state.zone_of(cluster);
}

void Source::flush(ImportState::ThreadBuffer& buffer) {
  const ImportState::Pending pending = std::exchange(buffer.pending, {});
  if (pending.source == nullptr) {
    return;
  }
  Source& source = *pending.source;
  source.m_state.staging.add(pending.number, buffer.row_buffer);
  const std::scoped_lock lock(source.m_state.mutex);
  widen(source.m_state.groups[pending.number], pending.group);
  source.m_state.steps += pending.steps;
  source.m_groups[pending.number] |= pending.has_jobs;
  source.m_attested = std::max(source.m_attested, pending.attested);
}

void Source::job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) {
  static std::atomic<size_t> threads = 0;
  thread_local const size_t thread = threads++;
  ImportState::ThreadBuffer& buffer = m_state.thread_buffers[thread % m_state.thread_buffers.size()];
  const std::scoped_lock lock(buffer.mutex);
  ImportState::Pending& pending = buffer.pending;
  if (pending.source != this || pending.group.cluster != cluster || buffer.row_buffer.is_full()) {
    flush(buffer);
    const std::scoped_lock common_lock(m_state.mutex);
    pending = {this, group_of(cluster), {std::string(cluster)}};
  }
  pending.steps += std::ssize(steps);
  pending.has_jobs = pending.has_jobs || !job.stub;
  const bool has_plausible_times = !model::find_time_fault(job, m_state.clock);
  if (!has_plausible_times) {
    model::Job checked = job;
    checked.checked_at = m_state.clock;
    buffer.row_buffer.add(m_number, checked, steps);
    return;
  }
  const Instant latest = latest_plausible_moment(job, steps, m_state.clock);
  widen(pending.group, evidence_of(job, latest));
  pending.attested = std::max(pending.attested, latest);
  buffer.row_buffer.add(m_number, job, steps);
}

void Source::rollup(std::string_view cluster, const model::Rollup& rollup) {
  const std::scoped_lock lock(m_state.mutex);
  m_rollups.try_emplace(group_of(cluster), m_state.scratch_directory).first->second.add(rollup);
}

void Source::change_facts(std::string_view cluster, FactChange change) {
  const std::scoped_lock lock(m_state.mutex);
  m_changes.push_back({cluster == k_no_cluster ? k_no_group : group_of(cluster), std::move(change)});
}

void Source::attest(Instant moment) {
  if (moment > m_state.clock + model::k_future_tolerance) {
    return;
  }
  const std::scoped_lock lock(m_state.mutex);
  m_attested = std::max(m_attested, moment);
}

void Source::bad_row(int64_t line, std::string_view row, std::string_view cause) {
  if (!m_state.skips_bad_rows) {
    throw Error("{}:{}: {}", m_name, line, cause);
  }
  const std::scoped_lock lock(m_state.mutex);
  if (!m_state.bad_rows_file) {
    m_state.bad_rows_file = File::create(m_state.scratch_directory / "bad-rows");
  }
  m_state.bad_rows_file->write(fmt::format("# {}:{}: {}\n{}\n", m_name, line, cause, row));
  ++m_state.bad_rows;
}

void Source::note(std::string text) {
  const std::scoped_lock lock(m_state.mutex);
  if (m_state.notes.size() < k_most_notes && !std::ranges::contains(m_state.notes, text)) {
    m_state.notes.push_back(std::move(text));
  }
}

} // namespace tresor::ingest
