#include "model/step_list.hpp"

#include "model/packed_job.hpp"

namespace tresor::model {
namespace {

// Packed steps are decoded again by each pass over them, so ordinary jobs stay below these.
constexpr size_t k_most_unpacked_steps = 1024;
constexpr size_t k_most_bytes_to_unpack = size_t{32} << 10;

} // namespace

Step PackedStep::unpack() const {
  Step step;
  unpack_step(bytes, step);
  if (provenance != nullptr) {
    step.origin = provenance->origin;
    step.as_of = provenance->as_of;
  }
  return step;
}

const Step& StepRange::Iterator::unpack_current() const {
  if (!m_current) {
    m_current = std::make_unique<Step>();
  }
  return *m_current = m_packed[m_place].unpack();
}

void StepList::clear() {
  m_unpacked.clear();
  m_packed.clear();
  m_arenas.clear();
}

void StepList::push_packed(const Step& step) {
  thread_local std::string bytes;
  bytes.clear();
  pack_step(step, bytes);
  if (m_arenas.empty()) {
    m_arenas.push_back(std::make_shared<Arena>());
  }
  m_packed.push_back({.bytes = m_arenas.front()->keep(bytes).begin()});
}

void StepList::pack_all() {
  for (const Step& step : std::exchange(m_unpacked, {})) {
    push_packed(step);
  }
}

void StepList::push_back(const Step& step) {
  if (m_packed.empty() && m_unpacked.size() < k_most_unpacked_steps) {
    m_unpacked.push_back(step);
    return;
  }
  pack_all();
  push_packed(step);
}

void StepList::append(const StepList& other) {
  for (const Step& step : other.m_unpacked) {
    push_back(step);
  }
  if (other.is_packed()) {
    pack_all();
    m_packed.append_range(other.m_packed);
  }
  m_arenas.append_range(other.m_arenas);
}

void StepList::replace_with(StepList other) {
  if (!other.is_packed()) {
    other.m_arenas.append_range(m_arenas);
  }
  *this = std::move(other);
}

void StepList::assign_packed(std::string_view bytes) {
  clear();
  if (bytes.size() <= k_most_bytes_to_unpack) {
    for (const char* next = bytes.begin(); next != bytes.end();) {
      next = unpack_step(next, m_unpacked.emplace_back());
    }
    return;
  }
  Step skipped;
  for (const char* next = bytes.begin(); next != bytes.end(); next = unpack_step(next, skipped)) {
    m_packed.push_back({.bytes = next});
  }
}

void StepList::take_provenance_from(const Job& job) {
  for (Step& step : m_unpacked) {
    step.origin = job.origin;
    step.as_of = job.as_of;
  }
  for (PackedStep& step : m_packed) {
    step.provenance = &job;
  }
}

} // namespace tresor::model
