#include "util/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <list>

#include "util/errors.hpp"

namespace fp4check {
namespace {

// Written under another name, and removed unless it is committed.
class StagedFile {
 public:
  StagedFile(std::filesystem::path path, const std::vector<std::string_view>& parts)
      : path_(std::move(path)) {
    create_folder(path_.parent_path());
    std::error_code ignored;
    if (std::filesystem::exists(path_, ignored) && !std::filesystem::is_regular_file(path_, ignored)) {
      reject("{}: cannot write: it exists, and is not a regular file", path_.string());
    }
    static std::atomic<unsigned> serial = 0;
    partial_ = path_.parent_path() / fmt::format(".fp4check-{}-{}.partial", getpid(), serial++);
    const int file = open(partial_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    const bool written = file >= 0 &&
                         std::ranges::all_of(parts, [&](auto part) { return write_all(file, part); }) &&
                         fsync(file) == 0;
    const int cause = errno;
    if (file >= 0) close(file);
    if (!written) fail(cause);
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() { unlink(partial_.c_str()); }

  void commit() const {
    if (std::rename(partial_.c_str(), path_.c_str()) != 0) fail(errno);
  }

 private:
  [[noreturn]] void fail(int cause) const {
    unlink(partial_.c_str());
    reject("{}: cannot write: {}", path_.string(), std::strerror(cause));
  }

  std::filesystem::path path_;
  std::filesystem::path partial_;
};

}  // namespace

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string read_text_file(const std::filesystem::path& path, std::int64_t most_bytes) {
  std::error_code error;
  const auto size = static_cast<std::int64_t>(std::filesystem::file_size(path, error));
  if (error) reject("{}: cannot open: {}", path.string(), error.message());
  if (size > most_bytes) reject("{}: it has {} bytes, and the limit is {}", path.string(), size, most_bytes);
  std::string text(size, ' ');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), size)) {
    reject("{}: cannot read: {}", path.string(), std::strerror(errno));
  }
  return text;
}

void create_folder(const std::filesystem::path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) reject("{}: cannot create the folder: {}", folder.string(), error.message());
}

void write_file(const std::filesystem::path& path, const std::vector<std::string_view>& parts) {
  StagedFile(path, parts).commit();
}

void write_files(const std::filesystem::path& folder, const std::map<std::string, std::string>& by_name) {
  std::list<StagedFile> files;
  for (const auto& [name, text] : by_name)
    files.emplace_back(folder / name, std::vector<std::string_view>{text});
  for (const StagedFile& file : files) file.commit();
}

}  // namespace fp4check
