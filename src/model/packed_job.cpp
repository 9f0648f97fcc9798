#include "model/packed_job.hpp"

namespace tresor::model {
namespace {

using packing::k_wide;

constexpr size_t k_widest_entry = 1 + sizeof(uint32_t) + sizeof(int64_t);

char* put_number(char* out, int64_t number) {
  const uint32_t narrow = number >= 0 && number < k_wide ? static_cast<uint32_t>(number) : k_wide;
  std::memcpy(out, &narrow, sizeof narrow);
  if (narrow != k_wide) {
    return out + sizeof narrow;
  }
  std::memcpy(out + sizeof narrow, &number, sizeof number);
  return out + sizeof narrow + sizeof number;
}

template <typename Record>
FieldSet pack_record(const Record& record, std::string& bytes) {
  const auto fields = fields_of<Record>();
  const FieldSet set = set_fields(record);
  size_t most = 1;
  set.for_each(
      [&](size_t place) { most += k_widest_entry + (fields[place].text ? (record.*fields[place].text)->size() : 0); });
  const size_t start = bytes.size();
  bytes.resize_and_overwrite(start + most, [&](char* data, size_t) {
    char* out = data + start;
    set.for_each([&](size_t place) {
      *out++ = static_cast<char>(place);
      if (fields[place].number) {
        out = put_number(out, *(record.*fields[place].number));
      } else {
        const std::string_view text = *(record.*fields[place].text);
        out = put_number(out, static_cast<int64_t>(text.size()));
        out += text.copy(out, text.size());
      }
    });
    *out++ = static_cast<char>(packing::k_end_of_record);
    return static_cast<size_t>(out - data);
  });
  return set;
}

// The record must be empty.
template <typename Record>
const char* unpack_record(const char* in, Record& record) {
  const auto fields = fields_of<Record>();
  return visit_packed<Record>(
      in, [&](size_t place, int64_t number) { (record.*fields[place].number).emplace(number); },
      [&](size_t place, std::string_view text) { (record.*fields[place].text).emplace(text); });
}

} // namespace

FieldSet pack_job(const Job& job, std::string& bytes) {
  return pack_record(job, bytes);
}

FieldSet pack_step(const Step& step, std::string& bytes) {
  return pack_record(step, bytes);
}

const char* unpack_step(const char* bytes, Step& step) {
  return unpack_record(bytes, step);
}

void pack(const Job& job, StepRange steps, std::string& bytes) {
  pack_record(job, bytes);
  for (const Step& step : steps) {
    pack_record(step, bytes);
  }
}

void unpack(std::string_view bytes, Job& job) {
  job = {};
  unpack_record(bytes.begin(), job);
}

void unpack(std::string_view bytes, Job& job, std::vector<Step>& steps) {
  job = {};
  steps.clear();
  for (const char* in = unpack_record(bytes.begin(), job); in != bytes.end();) {
    in = unpack_record(in, steps.emplace_back());
  }
}

void unpack(std::string_view bytes, Job& job, StepList& steps) {
  job = {};
  steps.assign_packed({unpack_record(bytes.begin(), job), bytes.end()});
}

Job PackedJob::job() const {
  Job job;
  unpack(m_bytes, job);
  return job;
}

std::vector<Step> PackedJob::steps() const {
  Job job;
  std::vector<Step> steps;
  unpack(m_bytes, job, steps);
  return steps;
}

} // namespace tresor::model
