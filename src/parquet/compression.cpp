#include "parquet/compression.hpp"

#include <memory>

#include <lz4.h>
#include <zstd.h>

namespace tresor::parquet {

std::string_view compress(Codec codec, std::string_view bytes) {
  constexpr int k_zstd_level = 1; // Higher levels save a twentieth, and take half as long again.
  thread_local std::string out;
  out.resize(std::max(out.size(), ZSTD_compressBound(bytes.size()) + bytes.size() / 64));
  size_t size = 0;
  if (codec == Codec::zstd) {
    thread_local const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    size = ZSTD_compressCCtx(context.get(), out.data(), out.size(), bytes.begin(), bytes.size(), k_zstd_level);
  } else {
    size = static_cast<size_t>(
        LZ4_compress_default(bytes.begin(), out.data(), static_cast<int>(bytes.size()), static_cast<int>(out.size())));
  }
  if (size == 0 || size > out.size()) {
    throw Error("cannot compress {} bytes", bytes.size());
  }
  return {out.data(), size};
}

void decompress(Codec codec, std::string_view bytes, std::span<char> out) {
  if (codec == Codec::zstd) {
    thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    require_valid(ZSTD_decompressDCtx(context.get(), out.data(), out.size(), bytes.begin(), bytes.size()) ==
                  out.size());
  } else {
    require_valid(codec == Codec::lz4 && LZ4_decompress_safe(bytes.begin(), out.data(), static_cast<int>(bytes.size()),
                                                             static_cast<int>(out.size())) == std::ssize(out));
  }
}

} // namespace tresor::parquet
