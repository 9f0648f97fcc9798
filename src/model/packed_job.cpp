#include "model/packed_job.hpp"

#include "model/fields.hpp"

#include <cstring>

// A record is its set fields, each as its place in the field table and then its value, and a closing byte. A number
// takes 4 bytes, or 8 more after k_wide. Text is its length and its bytes.

namespace tresor::model {
namespace {

constexpr unsigned char k_end_of_record = 0xff;
constexpr uint32_t k_wide = 0xffffffff;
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

int64_t take_number(const char*& in) {
  uint32_t narrow = 0;
  std::memcpy(&narrow, in, sizeof narrow);
  in += sizeof narrow;
  int64_t number = narrow;
  if (narrow == k_wide) {
    std::memcpy(&number, in, sizeof number);
    in += sizeof number;
  }
  return number;
}

template <typename Record>
void pack_record(const Record& record, std::string& bytes) {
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
    *out++ = static_cast<char>(k_end_of_record);
    return static_cast<size_t>(out - data);
  });
}

// The record must be empty.
template <typename Record>
const char* unpack_record(const char* in, Record& record) {
  const auto fields = fields_of<Record>();
  for (unsigned char place = 0; (place = static_cast<unsigned char>(*in++)) != k_end_of_record;) {
    const int64_t number = take_number(in);
    if (fields[place].number) {
      record.*fields[place].number = number;
    } else {
      record.*fields[place].text = std::string_view(in, static_cast<size_t>(number));
      in += number;
    }
  }
  return in;
}

} // namespace

void pack_step(const Step& step, std::string& bytes) {
  pack_record(step, bytes);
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
