// Sets an earlier run's files aside, and touches no others: the folder may hold anything.
#include <unistd.h>

#include "reports/formats.hpp"
#include "safetensors/safetensors.hpp"
#include "util/errors.hpp"

namespace fp4check {
namespace {

using Path = std::filesystem::path;

bool is_dump_of_a_run(const Path& file) try {
  const Metadata metadata = read_header(file).metadata;
  return metadata.contains("case") && metadata.contains("kernel") && metadata.contains("check");
} catch (const Error&) {
  return false;
}

std::vector<Path> dumps_in(const Path& folder) {
  std::vector<Path> dumps;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().extension() == ".safetensors" && is_dump_of_a_run(entry)) dumps.push_back(entry);
  }
  return dumps;
}

void remove_dumps(const Path& folder, const Path& in_use) {
  std::error_code ignored;
  for (const Path& dump : dumps_in(folder)) {
    if (!std::filesystem::equivalent(dump, in_use, ignored)) std::filesystem::remove(dump, ignored);
  }
}

// Returns where the file is now.
Path move_aside(const Path& file, Path to) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(file, error)) return file;
  std::filesystem::create_directories(to.parent_path(), error);
  std::filesystem::rename(file, to, error);
  // previous/ may belong to another user, as after a run in a container.
  if (error) std::filesystem::rename(file, to = file.string() + ".old", error);
  if (error) reject("{} is of an earlier run, and cannot be moved aside: {}", file.string(), error.message());
  return to;
}

}  // namespace

void set_aside(const Path& folder, const Strings& names) {
  for (const std::string& name : names) move_aside(folder / name, folder / "previous" / name);
}

void set_report_aside(const Path& folder, const Path& in_use) {
  const Path previous = folder / "previous";
  std::error_code ignored;
  // After a run that did not finish, the report in previous/ is still the last one, and keeps its dumps.
  const bool has_finished = std::filesystem::is_regular_file(folder / "report.json", ignored);
  const Path kept_dumps = previous / (has_finished ? "failures" : "unfinished");
  if (has_finished) {
    remove_dumps(previous / "failures", in_use);
    remove_dumps(previous / "unfinished", in_use);
  }
  // CI systems collect every XML file that they find.
  move_aside(folder / "junit.xml", previous / "junit.xml.old");
  set_aside(folder, {"report.json", "report.html", "report.md"});
  for (const Path& dump : dumps_in(folder / "failures")) {
    const bool is_in_use = std::filesystem::equivalent(dump, in_use, ignored);
    const Path moved = move_aside(dump, kept_dumps / dump.filename());
    if (is_in_use) std::filesystem::copy_file(moved, dump, ignored);
  }
  rmdir((folder / "failures").c_str());
  if (std::filesystem::is_directory(std::filesystem::symlink_status(folder / "again", ignored)))
    set_report_aside(folder / "again", in_use);
}

}  // namespace fp4check
