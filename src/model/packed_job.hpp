// A job with its steps as compact bytes, for holding many in memory or in a temporary file. Never stored.
#pragma once

#include "model/fields.hpp"
#include "model/step_list.hpp"

#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::model {

// Appends to `bytes`.
void pack(const Job& job, StepRange steps, std::string& bytes);

// The same for one record. These return the fields that it has.
FieldSet pack_job(const Job& job, std::string& bytes);
FieldSet pack_step(const Step& step, std::string& bytes);

// The records' text points into `bytes`.
void unpack(std::string_view bytes, Job& job);
void unpack(std::string_view bytes, Job& job, std::vector<Step>& steps);
void unpack(std::string_view bytes, Job& job, StepList& steps);

// Sets the fields that the packed step has, and returns where the next one starts.
const char* unpack_step(const char* bytes, Step& step);

// A record is its set fields, each as its place in the field table and then its value, and a closing byte. A number
// takes 4 bytes, or 8 more after k_wide. Text is its length and its bytes.
namespace packing {

constexpr unsigned char k_end_of_record = 0xff;
constexpr uint32_t k_wide = 0xffffffff;

inline int64_t take_number(const char*& in) {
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

} // namespace packing

// Gives each field of a packed record with its place in fields_of(), and returns where the next record starts.
template <typename Record>
const char* visit_packed(const char* in, const auto& on_number, const auto& on_text) {
  const std::span<const Field<Record>> fields = fields_of<Record>();
  for (unsigned char place = 0; (place = static_cast<unsigned char>(*in++)) != packing::k_end_of_record;) {
    const int64_t number = packing::take_number(in);
    if (fields[place].number) {
      on_number(place, number);
    } else {
      on_text(place, std::string_view(in, static_cast<size_t>(number)));
      in += number;
    }
  }
  return in;
}

// Owns a copy of a job and its steps.
class PackedJob {
public:
  PackedJob(const Job& job, StepRange steps) { pack(job, steps, m_bytes); }

  // These point into this object.
  Job job() const;
  std::vector<Step> steps() const;

private:
  std::string m_bytes;
};

} // namespace tresor::model
