#include "base/input.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_decoding.hpp"

#include <algorithm>
#include <cstring>

#include <archive.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

namespace tresor {
namespace {

constexpr size_t k_block_size = size_t{256} << 10;

// Unlike libarchive, zlib checks gzip's checksum, so it reads first. It passes other bytes through.
class Decompressor {
public:
  Decompressor(const std::string& path, std::string name) : m_name(std::move(name)) {
    if (path != "-") {
      m_file = File::open_for_reading(path);
      m_file_size = m_file->size();
    }
    m_gzip.reset(gzdopen(::fcntl(m_file ? m_file->descriptor() : STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r"));
    if (!m_gzip) {
      throw Error("cannot read {}: {}", m_name, std::strerror(errno));
    }
    archive_read_support_filter_bzip2(m_archive.get());
    archive_read_support_filter_xz(m_archive.get());
    archive_read_support_filter_zstd(m_archive.get());
    archive_read_support_format_raw(m_archive.get());
    archive_read_support_format_empty(m_archive.get());
    check(archive_read_open(m_archive.get(), this, nullptr, read_block, nullptr));
    archive_entry* entry = nullptr;
    m_is_empty = check(archive_read_next_header(m_archive.get(), &entry)) == ARCHIVE_EOF;
  }

  size_t read(char* buffer, size_t size) {
    return m_is_empty ? 0 : static_cast<size_t>(check(archive_read_data(m_archive.get(), buffer, size)));
  }

  double share_read() const {
    const auto bytes = static_cast<double>(gzoffset(m_gzip.get()));
    return m_file_size > 0 ? bytes / static_cast<double>(m_file_size) : 0;
  }

private:
  static la_ssize_t read_block(archive* reader, void* self, const void** block) {
    Decompressor& that = *static_cast<Decompressor*>(self);
    *block = that.m_block.data();
    const int count = gzread(that.m_gzip.get(), that.m_block.data(), k_block_size);
    int status = Z_OK;
    if (const std::string_view cause = gzerror(that.m_gzip.get(), &status); status != Z_OK) {
      archive_set_error(reader, EIO, "%s", std::string(trim(cause.substr(cause.rfind(':') + 1))).c_str());
      return ARCHIVE_FATAL;
    }
    return count;
  }

  int64_t check(int64_t status) const {
    if (status < 0) {
      const char* cause = archive_error_string(m_archive.get());
      throw Error("{}: the file is cut off or damaged ({})", m_name, cause != nullptr ? cause : "unexpected end");
    }
    return status;
  }

  std::string m_name;
  std::optional<File> m_file;
  int64_t m_file_size = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> m_gzip{nullptr, gzclose};
  std::string m_block = std::string(k_block_size, '\0');
  std::unique_ptr<archive, int (*)(archive*)> m_archive{archive_read_new(), archive_read_free};
  bool m_is_empty = false;
};

} // namespace

Input::Input(std::string name, Source source) : m_name(std::move(name)), m_source(std::move(source)) {}

Input Input::open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : printable(path);
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw Error("{} is a folder; name the files in it", name);
  }
  const auto decompressor = std::make_shared<Decompressor>(path, name);
  Input input(name, [=](char* buffer, size_t size) { return decompressor->read(buffer, size); });
  if (const std::string_view mark = input.peek(2).substr(0, 2); mark == "\xff\xfe" || mark == "\xfe\xff") {
    input = Input(name, decode_utf16(std::move(input)));
  }
  if (const std::string_view start = input.peek(k_block_size); !start.contains('\n') && trim(start).contains('\r')) {
    input = Input(name, replace_carriage_returns(std::move(input)));
  }
  input.m_path = path == "-" ? "" : path;
  input.m_share_read = [=] { return decompressor->share_read(); };
  const std::string_view head = input.peek(k_block_size);
  input.skip(head.size() - without_byte_order_mark(head).size());
  return input;
}

Input Input::of_text(std::string name, std::string text) {
  Input input(std::move(name), nullptr);
  input.m_buffer = std::move(text);
  input.m_end = input.m_filled = input.m_buffer.size();
  input.m_exhausted = true;
  return input;
}

bool Input::fill() {
  if (m_exhausted) {
    return false;
  }
  if (m_start > 0) {
    std::memmove(m_buffer.data(), m_buffer.data() + m_start, m_filled - m_start);
    m_filled -= m_start;
    m_end -= std::exchange(m_start, 0);
  }
  if (m_buffer.size() < m_filled + k_block_size) {
    m_buffer.resize(2 * (m_filled + k_block_size));
  }
  const size_t count = m_source(m_buffer.data() + m_filled, m_buffer.size() - m_filled);
  m_filled += count;
  m_exhausted = count == 0;
  publish();
  if (m_report && m_share_read) {
    m_report(m_share_read());
  }
  return count > 0;
}

void Input::publish() {
  constexpr size_t k_tail_size = 4096;
  if (!m_kept_length) {
    m_end = m_filled;
    return;
  }
  m_end = std::max(m_end, m_filled - std::min(m_filled, k_tail_size));
  if (m_exhausted) {
    m_filled = m_end += m_kept_length({m_buffer.data() + m_end, m_filled - m_end});
  }
}

void Input::trim_end(std::function<size_t(std::string_view)> kept_length) {
  m_kept_length = std::move(kept_length);
  m_end = m_start;
  publish();
}

void Input::blank_out(size_t size) {
  std::ranges::replace_if(std::span(m_buffer).subspan(m_start, size), [](char byte) { return byte != '\n'; }, ' ');
}

std::string_view Input::peek(size_t size) {
  while (m_end - m_start < size && fill()) {
  }
  return {m_buffer.data() + m_start, m_end - m_start};
}

std::optional<std::string_view> Input::line() {
  for (size_t searched = 0;;) {
    const std::string_view buffered = peek(searched + 1);
    const size_t end = std::min(buffered.find('\n', searched), buffered.size());
    if (end > k_longest_line) {
      throw Error("{}:{}: the line is longer than {} MiB", m_name, m_line_number + 1, k_longest_line >> 20);
    }
    if (buffered.empty()) {
      return std::nullopt;
    }
    if (end < buffered.size() || buffered.size() == searched) {
      m_unterminated = end == buffered.size();
      skip(std::min(end + 1, buffered.size()));
      ++m_line_number;
      return buffered.substr(0, end);
    }
    searched = buffered.size();
  }
}

} // namespace tresor
