// Parquet's two encodings of whole numbers: runs with bit packing, and differences.
#pragma once

#include "parquet/bytes.hpp"

#include <span>

namespace tresor::parquet {

// The decoders load whole words, so this many bytes after their input must be readable.
constexpr size_t k_padding = 16;

// The encoding RLE, for values of up to 32 bits.
class RunDecoder {
public:
  RunDecoder() = default;
  RunDecoder(std::string_view bytes, unsigned width);

  void read(std::span<uint32_t> out);

private:
  void start_run();

  ByteReader m_in;
  unsigned m_width = 0;
  size_t m_run_size = 0;
  size_t m_done = 0;
  const char* m_packed = nullptr; // Null in a run that repeats m_repeated.
  uint32_t m_repeated = 0;
};

// The encoding DELTA_BINARY_PACKED.
class DeltaDecoder {
public:
  DeltaDecoder() = default;
  explicit DeltaDecoder(std::string_view bytes);

  // Of all its values.
  size_t count() const { return m_count; }

  void read(std::span<int64_t> out);

private:
  void start_miniblock();

  ByteReader m_in;
  size_t m_count = 0;
  size_t m_miniblocks = 0; // In a block.
  size_t m_miniblock_size = 0;
  bool m_has_started = false;
  uint64_t m_last = 0;
  uint64_t m_least_delta = 0;
  ByteReader m_widths; // Of the block's further miniblocks.
  unsigned m_width = 0;
  const char* m_packed = nullptr;
  size_t m_done = 0; // Of the miniblock.
};

// These append in the encoding RLE.
void append_repeated(std::string& out, uint32_t value, size_t count, unsigned width);
void append_packed(std::string& out, std::span<const uint32_t> values, unsigned width);
void append_bits(std::string& out, const uint64_t* bits, size_t count);

void append_deltas(std::string& out, std::span<const int64_t> values);

} // namespace tresor::parquet
